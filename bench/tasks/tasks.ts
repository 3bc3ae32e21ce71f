/**
 * Each task has the files that the model starts with, a check that it never sees, and a solution that proves the check.
 * A check is the body of a module that runs in the task's folder, with `equal`, `read` and `exists` in scope.
 */
export const TASKS = [
  {
    name: "wrong-operator",
    prompt: "area() in shape.js gives wrong results. Fix it.",
    files: { "shape.js": "export function area(width, height) {\n  return width + height;\n}\n" },
    check: `const { area } = await import("./shape.js"); equal([area(3, 4), area(5, 0)], [12, 0]);`,
    solution: { "shape.js": "export const area = (width, height) => width * height;\n" },
  },
  {
    name: "json-setting",
    prompt: "Set the port to 9090 in config.json.",
    files: { "config.json": '{\n  "host": "localhost",\n  "port": 3117\n}\n' },
    check: `equal(JSON.parse(read("config.json")), { host: "localhost", port: 9090 });`,
    solution: { "config.json": '{ "host": "localhost", "port": 9090 }\n' },
  },
  {
    name: "new-file",
    prompt: "Create even.js, an ES module that exports a function named isEven(n).",
    files: {},
    check: `const { isEven } = await import("./even.js"); equal([0, 3, -4].map((n) => isEven(n)), [true, false, true]);`,
    solution: { "even.js": "export const isEven = (n) => n % 2 === 0;\n" },
  },
  {
    name: "off-by-one",
    prompt: "last() in list.js returns undefined instead of the last item. Fix it.",
    files: { "list.js": "export const first = (xs) => xs[0];\nexport const last = (xs) => xs[xs.length];\n" },
    check: `const { first, last } = await import("./list.js"); equal([first([4, 5, 6]), last([4, 5, 6])], [4, 6]);`,
    solution: { "list.js": "export const first = (xs) => xs[0];\nexport const last = (xs) => xs.at(-1);\n" },
  },
  {
    name: "add-function",
    prompt: "Add an exported function triple(n) to scale.js. Keep what is there.",
    files: { "scale.js": "export const double = (n) => n * 2;\n" },
    check: `const { double, triple } = await import("./scale.js"); equal([double(4), triple(4)], [8, 12]);`,
    solution: { "scale.js": "export const double = (n) => n * 2;\nexport const triple = (n) => n * 3;\n" },
  },
  {
    name: "find-constant",
    prompt: "Find where MAX_RETRIES is defined, and change it to 5.",
    files: { "src/net/limits.js": "export const MAX_RETRIES = 2;\n", "src/title.js": 'export const TITLE = "Shop";\n' },
    check: `equal((await import("./src/net/limits.js")).MAX_RETRIES, 5);`,
    solution: { "src/net/limits.js": "export const MAX_RETRIES = 5;\n" },
  },
  {
    name: "empty-input",
    prompt: "mean([]) in stats.js returns NaN. Make it return 0.",
    files: { "stats.js": "export function mean(xs) {\n  return xs.reduce((a, b) => a + b, 0) / xs.length;\n}\n" },
    check: `const { mean } = await import("./stats.js"); equal([mean([]), mean([2, 4])], [0, 3]);`,
    solution: { "stats.js": "export const mean = (xs) => xs.reduce((a, b) => a + b, 0) / (xs.length || 1);\n" },
  },
  {
    name: "broken-import",
    prompt: "main.js fails because it imports a file that does not exist. Fix the import.",
    files: {
      "main.js": 'import { greet } from "./greet.js";\nexport const line = greet("Ada");\n',
      "greeting.js": 'export const greet = (name) => "Hi " + name;\n',
    },
    check: `equal([(await import("./main.js")).line, exists("greet.js")], ["Hi Ada", false]);`,
    solution: { "main.js": 'import { greet } from "./greeting.js";\nexport const line = greet("Ada");\n' },
  },
  {
    name: "remove-file",
    prompt: "Delete the file debug.log.",
    files: { "debug.log": "started\n", "audit.log": "kept\n" },
    check: `equal([exists("debug.log"), read("audit.log")], [false, "kept\\n"]);`,
    solution: { "debug.log": null },
  },
  {
    name: "rename-in-two-files",
    prompt: "Rename the function calc to total, in cart.js and in bill.js.",
    files: {
      "cart.js": "export const calc = (price, count) => price * count;\n",
      "bill.js": 'import { calc } from "./cart.js";\nexport const due = calc(3, 2);\n',
    },
    check: `equal([Object.keys(await import("./cart.js")), (await import("./bill.js")).due], [["total"], 6]);`,
    solution: {
      "cart.js": "export const total = (price, count) => price * count;\n",
      "bill.js": 'import { total } from "./cart.js";\nexport const due = total(3, 2);\n',
    },
  },
];
