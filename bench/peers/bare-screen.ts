/** The least that OpenTUI needs to show a typed key. */
import { createCliRenderer, TextareaRenderable } from "@opentui/core";

const renderer = await createCliRenderer({ consoleMode: "disabled", maxFps: 30 });
const prompt = new TextareaRenderable(renderer, { height: 1 });
renderer.root.add(prompt);
prompt.focus();
