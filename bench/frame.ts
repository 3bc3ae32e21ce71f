/** What a streaming frame costs with 3,000 messages of history, against one with 3. Fails above the limit. */
import { createTestRenderer, ManualClock } from "@opentui/core/testing";
import type { TranscriptEntry } from "../src/protocol/snapshot";
import { runApp } from "../src/ui/run-app";
import { FakePort } from "../test/support/fake-port";

const LIMIT = 1.2;
const WARM_UP = 200;
const FRAMES = 1000;
const FRAMES_A_REPLY = 100;

const PARAGRAPH = "The **parser** reads each `token` once, and hands the tree to the checker, which reports on it. ";
const REPLY = `${PARAGRAPH.repeat(3)}\n\n\`\`\`python\ndef parse(text):\n    return tree(text)\n\`\`\`\n\n`;

function entry(seq: number): TranscriptEntry {
  if (seq % 3 === 0) return { seq, role: "user", content: `Question ${seq}` };
  if (seq % 3 === 1) return { seq, role: "tool", name: "read", subject: "parser.py", is_error: false, content: REPLY };
  return { seq, role: "assistant", content: REPLY.repeat(5) };
}

async function open(messages: number) {
  const screen = await createTestRenderer({ width: 120, height: 40, clock: new ManualClock() });
  const port = new FakePort({ turn_in_flight: true });
  const quit = new AbortController();
  const ended = runApp(screen.renderer, { port, env: {}, folder: "/nonexistent", quit: quit.signal });
  for (let seq = 0; seq < messages; seq++) {
    port.append(entry(seq));
    await screen.renderOnce();
  }
  const times: number[] = [];
  return {
    /** Times the screen's work alone, so the snapshot skips the copy that the fake port makes. */
    async frame(index: number) {
      const text = REPLY.repeat(6).slice(0, 20 * (1 + (index % FRAMES_A_REPLY)));
      const snapshot = { ...port.snapshot, live: { text, reasoning: "", tools: [] } };
      const start = performance.now();
      for (const subscriber of port.subscribers) subscriber(snapshot);
      await screen.renderOnce();
      if (index >= WARM_UP) times.push(performance.now() - start);
    },
    async median() {
      quit.abort();
      await ended;
      await screen.dispose();
      return times.sort((a, b) => a - b)[times.length >> 1] ?? Number.NaN;
    },
  };
}

const short = await open(3);
const long = await open(3000);
// In turns, so that whatever else the machine is doing slows both alike.
for (let index = 0; index < WARM_UP + FRAMES; index++) {
  for (const session of index % 2 ? [short, long] : [long, short]) await session.frame(index);
}
const [few, many] = [await short.median(), await long.median()];
console.log(`Median frame: ${few.toFixed(3)} ms with 3 messages, ${many.toFixed(3)} ms with 3,000`);
console.log(`Ratio: ${(many / few).toFixed(2)} (limit ${LIMIT})`);
process.exitCode = many / few <= LIMIT ? 0 : 1;
