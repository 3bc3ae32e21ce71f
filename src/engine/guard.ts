import type { Mode } from "../protocol/permission";
import { addProjectRules, projectRules } from "../store/project-rules";
import type { Policy } from "../tools/permission";
import type { Workspace } from "../workspace/workspace";
import type { Surroundings } from "./surroundings";

/** A session's permissions, which all of its agents share. */
export class Guard {
  private rules: string[] = [];

  constructor(private readonly around: Surroundings) {
    this.reload();
  }

  reload() {
    this.rules = projectRules(this.around.data, this.around.project);
  }

  policy({ root, env }: Workspace, mode: Mode = this.around.mode()): Policy {
    const { model, store } = this.around;
    const { allow, deny } = model.settings;
    return { mode, root, home: env.HOME, allow: [...allow, ...this.rules], deny, readable: [store.path("output")] };
  }

  /** Keeps the rules that the user chose to allow always. */
  allow(rules: string[]) {
    this.rules = [...this.rules, ...rules];
    try {
      addProjectRules(this.around.data, this.around.project, rules);
    } catch {
      // The rules still hold for this session, and a disk that cannot be written stops the turn at its next record.
    }
  }
}
