/** Image references, as Docker reads them. */

/** `absent` is a registry that does not have the tag; `denied` one that wants credentials, or hides what it lacks. */
export type RegistryAnswer = { kind: "found"; digest: string } | { kind: "absent" | "denied" | "unreachable" };

export function hasDigest(image: string): boolean {
  return /@\w+:[\da-f]+$/i.test(image);
}

/** An engine never pulls an image that is named by its id. */
export function isImageId(image: string): boolean {
  return /^(sha256:)?[\da-f]{64}$/.test(image);
}

/** Long enough to tell images apart, and a third of the bytes in every report. */
export function shortDigest(digest: string): string {
  return digest.replace(/^.*:/, "").slice(0, 20);
}

/** As an engine lists it: `docker.io/library/nginx` is `nginx:latest`. */
export function listedTag(image: string): string {
  const name = image.replace(/^(index\.)?docker\.io\//, "").replace(/^library\/(?=[^/]+$)/, "");
  return /:[^/]+$/.test(name) ? name : `${name}:latest`;
}

/** Such a registry may be another one, or none, on each node. */
export function isOnLoopback(image: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])(:\d+)?\//.test(image);
}

/** Whether it can stand in the path of a call to the engine. */
export function isPlainReference(image: string): boolean {
  return /^\w[\w.:/@-]*$/.test(image) && !image.includes("..");
}
