import { basename } from "node:path";
import { type Command, forEachChild, parse, type Redirect, type SyntaxNode } from "unbash";
import { type Word, wordOf } from "./command-word";
import { commandsOfFind, unwrap } from "./command-wrappers";

/** One thing that a command line would run. */
export type Part = {
  /** The variable settings and wrappers in front of it, outermost first: `A=1`, `nohup`, `sh -c`. */
  lead: Word[][];
  /** The program and its arguments. */
  words: Word[];
  /** Whether `lead` can change what the program does, or `words` is shell syntax and no program. */
  altered: boolean;
  /** Whether it is in a loop. */
  repeated: boolean;
};

export type ParsedCommand = {
  parts: Part[];
  /** The files that its redirections open. */
  files: { kind: "read" | "write"; target: Word }[];
  /** False when it may run something that is not among `parts`. */
  understood: boolean;
};

type Scope = Omit<Part, "words">;

const MAX_LEAD = 12;
const HARMLESS_VARIABLE = /^(LANG|LC_[A-Z]+|TZ|CI|NO_COLOR|FORCE_COLOR|NODE_ENV|RUST_BACKTRACE)=[\w.:+-]*$/;
const STREAM = /^\/dev\/(null|stdin|stdout|stderr)$/;

/** Takes a bash command line apart without running any of it. */
export function parseCommand(source: string): ParsedCommand {
  const parsed: ParsedCommand = { parts: [], files: [], understood: true };
  try {
    addScript(parsed, source, { lead: [], altered: false, repeated: false });
  } catch {
    // Nesting deep enough to exhaust the stack.
    parsed.understood = false;
  }
  return parsed;
}

function addScript(parsed: ParsedCommand, source: string, outer: Scope): void {
  const visit = (node: SyntaxNode, scope: Scope) => {
    if (isUnparsed(node)) parsed.understood = false;
    if (node.type === "Command") addCommand(parsed, node, scope);
    if (node.type === "Redirect") addRedirect(parsed, node);
    if (hasHiddenEffect(node)) {
      const text = source.slice(node.pos, node.end);
      parsed.parts.push({ ...scope, altered: true, words: [{ text, value: text, kind: "literal" }] });
    }
    const inner = /^(For|While|Select|ArithmeticFor)$/.test(node.type) ? { ...scope, repeated: true } : scope;
    forEachChild(node, (child) => visit(child, inner));
  };
  visit(parse(source), outer);
}

function isUnparsed(node: SyntaxNode): boolean {
  if (node.type === "Script") return Boolean(node.errors?.length);
  return "script" in node && node.script === undefined;
}

/** Syntax that can set a variable such as `PATH`, redefine a program, or run a variable's text as code. */
function hasHiddenEffect(node: SyntaxNode): boolean {
  switch (node.type) {
    case "Function":
    case "Coproc":
    case "Select":
    case "FileDescriptorVariable":
      return true;
    case "For":
      return !/^[a-z][a-z0-9]*$/.test(node.name.text);
    case "ArithmeticWord":
      return !/^\d+$/.test(node.value);
    case "ArithmeticCommandExpansion":
      return true;
    case "TestUnary":
      return /^-[vR]$/.test(node.operator);
    case "TestBinary":
      return /^-(eq|ne|lt|le|gt|ge)$/.test(node.operator);
    case "ParameterExpansion":
      return node.prefix === "!" || node.index !== undefined || /^(:?=|:|@)$/.test(node.operation?.operator ?? "");
    default:
      return false;
  }
}

function addCommand(parsed: ParsedCommand, node: Command, scope: Scope): void {
  const settings = node.prefix.filter((item) => item.type === "Assignment").map(wordOf);
  if (node.name) addProgram(parsed, [node.name, ...node.args].map(wordOf), behindSettings(scope, settings));
  else if (settings.length > 0) parsed.parts.push({ ...scope, altered: true, words: settings });
}

function addProgram(parsed: ParsedCommand, words: Word[], scope: Scope): void {
  const [program] = words;
  if (!program) return;
  const known = program.kind === "literal" && scope.lead.length < MAX_LEAD;
  const wrapped = known ? unwrap(words) : undefined;
  if (!known || wrapped?.kind === "unknown") parsed.understood = false;

  if (wrapped?.kind === "script") {
    addScript(parsed, wrapped.script, behind(scope, wrapped.own, wrapped.neutral));
  } else if (wrapped?.kind === "command") {
    // `env` and `sudo` take variable settings before the command.
    const count = wrapped.command.findIndex((word) => word.kind !== "literal" || !word.value.includes("="));
    const settings = wrapped.command.slice(0, Math.max(count, 0));
    const inner = behindSettings(behind(scope, wrapped.own, wrapped.neutral), settings);
    addProgram(parsed, wrapped.command.slice(settings.length), inner);
  } else {
    parsed.parts.push({ ...scope, words });
    if (!known || basename(program.value) !== "find") return;
    for (const command of commandsOfFind(words)) addProgram(parsed, command, behind(scope, [program], true));
  }
}

const behind = (scope: Scope, own: Word[], neutral: boolean): Scope => ({
  ...scope,
  lead: [...scope.lead, own],
  altered: scope.altered || !neutral,
});

function behindSettings(scope: Scope, settings: Word[]): Scope {
  const harmless = settings.every(({ value }) => HARMLESS_VARIABLE.test(value));
  return settings.length > 0 ? behind(scope, settings, harmless) : scope;
}

function addRedirect(parsed: ParsedCommand, { operator, target: node }: Redirect): void {
  if (!node) return;
  const target = wordOf(node);
  const copiesDescriptor = operator.endsWith("&") && /^(\d+-?|-)$/.test(target.text);
  if (copiesDescriptor || STREAM.test(target.value)) return;
  parsed.files.push({ kind: operator === "<" ? "read" : "write", target });
}
