import type { Answer, Query, QueryName } from "../protocol/queries";
import { transcriptPage } from "./replay";
import type { Surroundings } from "./surroundings";

type Handlers = { [Name in QueryName]: (request: Query<Name>, around: Surroundings) => Promise<Answer<Name>> };

const HANDLERS: Handlers = {
  transcript: async ({ before, limit }, { store }) => transcriptPage(store.entries(), before, limit),
};

export const answerQuery = <Name extends QueryName>(request: Query<Name>, around: Surroundings) =>
  HANDLERS[request.type](request, around);
