// Lets `npm start` and `npm test` work on a fresh clone.
import { installIfNeeded } from "./dependencies.mjs";

installIfNeeded();
