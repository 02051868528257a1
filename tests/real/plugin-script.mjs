// Reports the end of one turn twice, and prints the wake that follows.
import { existsSync } from "node:fs";
import { setTimeout } from "node:timers/promises";

/** @type {typeof import("../../adapters/src/protocol/session.mjs")} */
const { Session } = await import(`${process.cwd()}/session.mjs`);
const session = new Session({ id: "one", cwd: process.cwd(), mode: "interactive", show: () => {}, wake: console.log });
await session.stop();
while (!existsSync("taken")) await setTimeout(10);
await session.stop();
