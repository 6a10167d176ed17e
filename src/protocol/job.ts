/**
 * What swarmopt and its one-off jobs say to each other. A job always runs the bundle of the process that started it,
 * so nothing here is versioned. A `source` is a volume's name or a bind mount's path, as in Docker's mounts.
 */

export const JOB_LABEL = "swarmopt.job";
export const JOB_PREFIX = "swarmopt-job-";
export const GUARD_LABEL = "swarmopt.guard";
/** Docker names this path in the error of each task that a guard refuses. */
export const GUARD_DEVICE = "/swarmopt-guard/the-data-is-on-another-node";
export const HOST_ROOT = "/host";
export const KEY_SECRET = "swarmopt-key";
export const COPY_PORT = 7950;

export const isPath = (source: string): boolean => source.startsWith("/");

/** `labels` are a volume's own. */
export type Carried = { source: string; labels: Record<string, string> };
export type Move = { id: string; carried: Carried[] };
/** `fingerprint` stands for the code that runs now. */
export type WantedImage = { image: string; fingerprint?: string };

export type Order =
  | { do: "survey"; sources: string[]; measure: string[]; images: string[]; measureSeconds: number }
  | { do: "guard"; guard: string[]; setAside: string[]; release: string[] }
  | ({ do: "receive"; images: WantedImage[]; isPrepared: boolean } & Move)
  | ({ do: "send"; host: string; bytesPerSecond?: number; stopSeconds: number } & Move)
  | ({ do: "close" | "reopen" | "retire" | "open" | "discard" } & Move)
  | { do: "prune"; copies: string[] };

/** `recentBytes` are in files that changed in the last minutes, which a move's last pass may have to read again. */
export type Size = { bytes: number; files: number; recentBytes: number; modifiedAt: number };
export type Room = { freeBytes: number; totalBytes: number; freeFiles?: number };

/** `options` is a volume that mounts something else, such as an NFS export. `closed` has lost its folder to a move. */
export type Presence = "absent" | "guard" | "closed" | "empty" | "data" | "options" | "file";
export type User = { container: string; serviceId?: string };

export type Sighting = {
  source: string;
  presence: Presence;
  labels: Record<string, string>;
  /** Of a volume's options, only what names its storage. */
  storage?: Record<string, string>;
  /** The running containers that mount it. */
  users: User[];
  /** Absent if it could not be measured in time. */
  size?: Size;
  room?: Room;
  /** Why it could not be renamed, and so not be moved from or to this node. */
  fault?: string;
};

export type OldCopy = {
  id: string;
  source: string;
  /** Left by a move, or found on a node without the service. */
  cause: "moved" | "set-aside";
  at: number;
  path: string;
  labels: Record<string, string>;
  bytes?: number;
};

export type RunningTask = {
  serviceId: string;
  fingerprint?: string;
  /** Where it has anonymous volumes that hold something. */
  anonymous: string[];
  /** How long after its start Docker first checks its health. */
  healthDelayMs: number;
};

export type Survey = {
  /** The id of the image that the job runs on, by which later jobs start without asking a registry. */
  imageId: string;
  sightings: Sighting[];
  copies: OldCopy[];
  tasks: RunningTask[];
  /** The fingerprints of the images that were asked for and are there. */
  images: Record<string, string>;
};

/** The volumes that got no guard, since a volume of that name is there. */
export type Guarded = { unguarded: string[]; setAside: string[]; restored: string[] };

/** `lastPassMs` is set once the passes have stopped getting shorter. */
export type CopyProgress = {
  pass: number;
  doneBytes: number;
  totalBytes: number;
  sentBytes: number;
  lastPassMs?: number;
  /** Why the receiver could not be reached. The sender then only waits to be removed. */
  unreachable?: string;
};
export type Copied = { files: number; bytes: number; sentBytes: number };

export type LineKind = "progress" | "result" | "end" | "fault";
export const LINE_PREFIX = "swarmopt-job";
