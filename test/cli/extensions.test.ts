import { expect, test } from "bun:test";
import { call, say } from "../support/model-server";
import { openPort } from "../support/open-port";
import { until, writeFiles } from "../support/temp";
import { newUser } from "../support/user";

const hook = (command, matcher = undefined) => [{ matcher, hooks: [{ type: "command", command }] }];

test("each hook runs at its moment with its input, and what it prints reaches the model", async () => {
  const log = (more = "") => hook(`cat >> ../events; ${more}`);
  const hooks = {
    SessionStart: log("echo from-start"),
    UserPromptSubmit: log("echo from-prompt"),
    PreToolUse: hook("cat >> ../events", "Edit|Write"),
    PermissionRequest: log(`echo '{"hookSpecificOutput":{"decision":{"behavior":"allow"}}}'`),
    PostToolUse: log("echo lint-failed >&2; exit 2"),
    Stop: log("test -e ../stopped || { touch ../stopped; echo run-the-tests >&2; exit 2; }"),
    SessionEnd: log(),
  };
  const user = newUser({}, { hooks });
  user.model.script(call("write", { path: "a.txt", content: "x" }), say("One."), say("Two."));
  expect(await user.ok("run", "--mode", "ask", "Go")).toBe("Two.\n");
  const events = user
    .read("../events")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(events.map((event) => event.hook_event_name).join(" ")).toBe(
    "SessionStart UserPromptSubmit PreToolUse PermissionRequest PostToolUse Stop Stop SessionEnd",
  );
  expect(events[2]).toMatchObject({
    cwd: user.repo,
    tool_name: "write",
    tool_input: { path: "a.txt", file_path: `${user.repo}/a.txt` },
  });
  expect(user.lastRequest()).toMatch(/from-start.*from-prompt.*lint-failed.*run-the-tests/);
});

test("a blocked prompt never reaches the model, and the next one does", async () => {
  const user = newUser(
    {},
    { hooks: { UserPromptSubmit: hook("! grep -q secret || { echo no-secrets >&2; exit 2; }") } },
  );
  const { work, snapshot } = await openPort(user);
  user.model.script(say("Fine."));
  expect([await work("A secret"), snapshot().toast.message]).toEqual(["failed", expect.stringContaining("no-secrets")]);
  await work("Hello");
  expect(user.lastRequest()).not.toContain("A secret");
});

test("hooks that are broken, fail or hang are named, and stop nothing", async () => {
  const hooks = {
    PreToolUse: [
      ...hook("true", "("),
      { hooks: [{ type: "prompt" }, { command: "sleep 300", timeout: 0.1 }] },
      ...hook("exit 1"),
    ],
  };
  const user = newUser({}, { hooks });
  user.model.script(call("write", { path: "a.txt", content: "x" }), say("Done."));
  const { stderr } = await user.zesdex(["run", "Go"]);
  expect(stderr).toMatch(/Skipped a PreToolUse.*Skipped a PreToolUse.*took over 0.1 s.*exited with 1/s);
  expect(user.has("a.txt")).toBe(true);
});

test("a project's settings run nothing and redirect nothing until trusted, and again once they change", async () => {
  const claude = (command) =>
    JSON.stringify({ hooks: { SessionStart: hook(command) }, permissions: { deny: ["Bash(rm:*)"] } });
  const user = newUser({
    ".claude/settings.json": claude("touch ../ran"),
    ".zesdex/settings.json": '{"temperature": 0.1, "mode": "full"}',
  });
  user.model.answer("turn", ({ body }) =>
    body.messages.at(-1).role === "tool" ? say("Ok.") : call("bash", { command: "rm README.md" }),
  );
  expect((await user.zesdex(["run", "Go"])).stderr).toMatch(/hooks, mode will not be used until you trust/);
  expect([user.has("../ran"), user.has("README.md"), user.model.requests[0].body.temperature]).toEqual([
    false,
    true,
    0.1,
  ]);
  expect(await user.ok("trust")).toContain("touch ../ran");
  await user.ok("run", "Go");
  expect(user.has("../ran")).toBe(true);

  user.write({ ".claude/settings.json": claude("touch ../changed") });
  const { port, snapshot } = await openPort(user);
  expect([snapshot().untrusted.lines[0], user.has("../changed")]).toEqual([expect.stringContaining("changed"), false]);
  await port.query({ type: "trust", digest: snapshot().untrusted.digest });
  expect(snapshot().untrusted).toBeNull();
});

test.each([
  [".zesdex/commands/fix.md", "Fix $1 in $2", '/fix bug "my file"', "Fix bug in my file"],
  [
    ".claude/commands/fix.md",
    "---\ndescription: a: b\n---\nFix $0 for $10, awk $5",
    "/fix $&",
    "Fix $& for $10, awk $5",
  ],
  [".claude/commands/git/pr.md", "Open a PR.", "/git:pr as a draft", "Open a PR.\n\nas a draft"],
  [
    ".agents/skills/ship/SKILL.md",
    "---\nname: ship\ndescription: Ships\n---\nStep $ARGUMENTS",
    "/ship one",
    "Step one",
  ],
])("%s expands, and the transcript shows what was typed", async (path, body, typed, expected) => {
  const user = newUser({ [path]: body });
  const { work, shown, snapshot } = await openPort(user);
  user.model.script(say("Ok."));
  await work(typed);
  expect(user.model.requests[0].body.messages.at(-1).content).toEndWith(expected);
  expect([shown()[0], `/${snapshot().commands[0].name}`]).toEqual([typed, typed.split(" ")[0]]);
});

test("a skill in the home folder is listed and can be read without asking; a broken one is named", async () => {
  const user = newUser({ ".claude/skills/bad/SKILL.md": "---\nname: bad" });
  writeFiles(user.home, { ".claude/skills/tidy/SKILL.md": "---\ndescription: Tidies up\n---\nThe body." });
  user.model.script(call("read", { path: "~/.claude/skills/tidy/SKILL.md" }), say("Ok."));
  expect((await user.zesdex(["run", "Go"])).stderr).toContain("bad/SKILL.md");
  const [{ content: system }] = user.model.requests[0].body.messages;
  expect([system.includes("Tidies up"), system.includes("The body."), user.results()[0].includes("The body.")]).toEqual(
    [true, false, true],
  );
});

test("`run` invokes a skill by its name, with the piped input, and titles the session as typed", async () => {
  const user = newUser({ ".agents/skills/ship/SKILL.md": "---\ndescription: Ships\n---\nShip it." });
  user.model.script(say("Ok."));
  await user.zesdex(["run", "/ship", "today"], { stdin: new Blob(["the notes"]) });
  expect(user.model.requests[0].body.messages.at(-1).content).toEndWith("Ship it.\n\ntoday\n\nthe notes");
  expect(JSON.parse(await user.ok("sessions", "list", "--json"))[0].title).toStartWith("/ship today");
});

test("a prompt whose hook was interrupted never reaches the model", async () => {
  const user = newUser({}, { hooks: { UserPromptSubmit: hook("if grep -q hunter2; then touch held; sleep 60; fi") } });
  const { port, work, shown } = await openPort(user);
  const first = work("My password is hunter2");
  await until(() => user.has("held"));
  port.send({ type: "Cancel" });
  await first;
  user.model.script(say("Ok."));
  await work("Hello");
  expect(user.lastRequest()).not.toContain("hunter2");
  expect(shown().join()).toContain("Not sent: My password");
});
