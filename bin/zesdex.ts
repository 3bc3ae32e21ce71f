#!/bin/sh
// 2>/dev/null; command -v bun >/dev/null && exec bun --no-env-file --config=/dev/null --no-install "$0" "$@"
// 2>/dev/null; echo 'zesdex needs Bun, which is not on PATH. Get it with `npm install -g bun`, or from https://bun.sh.' >&2; exit 127

// The shell runs the two lines above, and Bun the rest. With `env` in the first line, a missing Bun would go unexplained.
// The flags keep the folder that zesdex is started in from configuring it through .env or bunfig.toml.
import { main } from "../src/cli/main";

process.exit(await main(process.argv.slice(2)));
