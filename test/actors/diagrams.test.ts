import { expect, test } from "bun:test";
import { PAGE, page } from "../../scripts/diagrams";

test("the manual's diagrams are those of the machines; `bun scripts/diagrams.ts` redraws them", async () => {
  expect(await Bun.file(PAGE).text()).toBe(page());
});
