import { type EventObject, fromCallback, fromPromise } from "xstate";

/** Declares an effect that `provide` must supply. */
export const promisedEffect = <Output, Input = undefined>(name: string) =>
  fromPromise<Output, Input>(() => Promise.reject(new Error(`The effect "${name}" was not provided`)));

/** Likewise, for one that lasts and exchanges events. */
export const lastingEffect = <Received extends EventObject, Input = undefined>(name: string) =>
  fromCallback<Received, Input>(() => {
    throw new Error(`The effect "${name}" was not provided`);
  });
