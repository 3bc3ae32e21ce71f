import * as z from "zod";
import type { DataFolder } from "./data-folder";
import { readJson, replaceFile } from "./files";
import { exclusively } from "./mutex";

const Projects = z.record(z.string(), z.object({ allow: z.array(z.string()) })).catch({});

const read = (data: DataFolder) => Projects.parse(readJson(data.path("projects.json")));

/** The allow rules that the user added to `project` by answering "always". */
export const projectRules = (data: DataFolder, project: string) => read(data)[project]?.allow ?? [];

export function addProjectRules(data: DataFolder, project: string, rules: string[]) {
  exclusively(data, () => {
    const projects = read(data);
    projects[project] = { allow: [...new Set([...(projects[project]?.allow ?? []), ...rules])] };
    replaceFile(data.path("projects.json"), `${JSON.stringify(projects, null, 2)}\n`);
  });
}
