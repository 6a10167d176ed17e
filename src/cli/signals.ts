/** Aborts on the first SIGINT, SIGTERM or SIGHUP, so that work can end safely. A second one ends the process. */
export function stopSignal(onStop: () => void = () => {}): AbortSignal {
  const controller = new AbortController();
  const stop = (): void => {
    if (controller.signal.aborted) process.exit(1);
    onStop();
    controller.abort();
  };
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(name, stop);
  return controller.signal;
}
