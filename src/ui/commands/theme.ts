import type { ThemeName } from "../../protocol/settings";
import { choiceCommand } from "./choice";

export const theme = choiceCommand<ThemeName>({
  name: "theme",
  description: "Choose the colours",
  values: { auto: "Follows the terminal", dark: "For a dark background", light: "For a light background" },
  current: (app) => app.snapshot.theme,
  set: (app, value) => app.port.send({ type: "SetTheme", theme: value }),
});
