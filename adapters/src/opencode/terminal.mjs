// Tells acc's plugin which mode and model the terminal shows, so that a wake can use them. The plugin
// runs in another thread, to which the client passes those choices only with a prompt.
import { BroadcastChannel } from "node:worker_threads";
// @ts-expect-error The client provides this module.
import { createEffect, getOwner } from "solid-js";

/**
 * These are the parts of the client's interface that are used here.
 * @typedef {object} Terminal
 * @property {{current: {params?: {sessionID?: string}}}} route
 * @property {{register: (plugin: object) => unknown}} slots
 * @property {{onDispose: (handler: () => void) => unknown}} lifecycle
 */

export default { id: "acc", tui: connect };

/** @param {Terminal} terminal */
async function connect(terminal) {
  const channel = new BroadcastChannel("acc-choices");
  /** @type {object | undefined} This is `undefined` once the script has stopped. */
  let shown = {};
  /** @param {boolean} isAnswer */
  // oxlint-disable-next-line require-post-message-target-origin -- That rule is about browser windows.
  const report = (isAnswer) => channel.postMessage({ shown, isAnswer });
  // The plugin asks again before each wake.
  channel.addEventListener("message", () => report(true));
  terminal.lifecycle.onDispose(() => {
    shown = undefined;
    report(true);
    channel.close();
  });
  const onChange = () => {
    shown = readScreen(terminal);
    report(false);
  };
  // This slot draws nothing. It is only the way into the screen's state. The client runs the effect
  // again whenever something that it has read changes.
  const app = () => void createEffect(onChange);
  terminal.slots.register({ slots: { app } });
}

/** @param {Terminal} terminal */
function readScreen(terminal) {
  try {
    // The interface for plugins lacks the choices, so they are taken from the screen's own state.
    const { context } = getOwner();
    const states = Object.getOwnPropertySymbols(context).map((key) => context[key]);
    const { agent, model } = states.find((state) => state?.agent?.current);
    const { providerID, modelID } = model.current();
    const choices = { agent: agent.current().name, model: { providerID, modelID }, variant: model.variant.current() };
    return { sessionID: terminal.route.current.params?.sessionID, choices };
  } catch {
    // The client is still loading, or keeps its state elsewhere. A wake then follows the newest prompt.
    return {};
  }
}
