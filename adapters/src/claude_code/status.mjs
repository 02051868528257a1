// Puts a line in Claude Code's status area while something needs the person, and otherwise none.
const acc = "/path/to/acc";

/**
 * @typedef {object} Client
 * @property {{every: (milliseconds: number, work: () => Promise<void>) => void}} clock
 * @property {{run: (words: string[]) => Promise<{stdout: string}>}} process
 * @property {{status: (text: string | undefined) => void}} ui
 * @typedef {($: Client, event: unknown, next: (event: unknown) => unknown) => Promise<unknown>} Handler
 */

/** @param {(event: string, handler: Handler) => void} on */
export function register(on) {
  on("session.start", async ($, event, next) => {
    $.clock.every(3000, async () => {
      try {
        const { stdout } = await $.process.run([acc, "status", "--line", "--needs-you"]);
        $.ui.status(stdout.trim() || undefined);
      } catch {
        // This directory may be shared with a machine that has no acc.
        $.ui.status(undefined);
      }
    });
    return next(event);
  });
}
