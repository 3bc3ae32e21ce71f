import { bashTool } from "./bash";
import { deleteTool } from "./delete";
import { editTool } from "./edit";
import { fetchTool } from "./fetch";
import { globTool } from "./glob";
import { grepTool } from "./grep";
import { jobTool } from "./job";
import { readTool } from "./read";
import { recallTool } from "./recall";
import { todoTool } from "./todo";
import type { Tool } from "./tool";
import { writeTool } from "./write";

/** In the order that the model sees them. */
export const BUILTIN_TOOLS: Tool[] = [
  readTool,
  writeTool,
  editTool,
  deleteTool,
  grepTool,
  globTool,
  bashTool,
  jobTool,
  todoTool,
  fetchTool,
  recallTool,
];
