/** The part of pino that the lower layers use. */
export type Log = Record<"debug" | "info" | "warn" | "error", (fields: object, message: string) => void>;

const ignore = (): void => {};
export const silentLog: Log = { debug: ignore, info: ignore, warn: ignore, error: ignore };
