let stopCurrent: (() => void) | undefined;
let signalled = false;

function onSignal(): void {
  if (signalled) process.exit(1);
  signalled = true;
  stopCurrent?.();
}

/**
 * Aborts on the first SIGINT or SIGTERM, so that work can end safely. A second one ends the process.
 * SIGHUP counts as one, unless something else is listening for it.
 */
export function stopSignal(onStop: () => void = () => {}): AbortSignal {
  const controller = new AbortController();
  if (!stopCurrent)
    for (const name of ["SIGINT", "SIGTERM", ...(process.listenerCount("SIGHUP") === 0 ? ["SIGHUP"] : [])])
      process.on(name, onSignal);
  stopCurrent = (): void => {
    if (!controller.signal.aborted) onStop();
    controller.abort();
  };
  if (signalled) stopCurrent();
  return controller.signal;
}

/** Ends the work in hand as a signal would, but leaves the process free to start more. */
export function stopWork(): void {
  stopCurrent?.();
}

export function wasToldToStop(): boolean {
  return signalled;
}
