import { MouseButton, type Renderable } from "@opentui/core";

/** Calls `run` when the left button goes down and up on `view` with no drag between, which would be a selection. */
export function onClick(view: Renderable, run: () => void) {
  let pressed = false;
  view.onMouse = ({ type, button }) => {
    if (type === "up" && pressed) run();
    if (type === "down" || type === "drag" || type === "up") pressed = type === "down" && button === MouseButton.LEFT;
  };
}
