#!/usr/bin/env -S bun --no-env-file --config=/dev/null --no-install
// The flags above keep the folder that zesdex is started in from configuring it through .env or bunfig.toml.
import { main } from "../src/cli/main";

process.exit(await main(process.argv.slice(2)));
