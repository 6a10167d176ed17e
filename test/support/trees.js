// Makes and compares folders for tests of the copier, with find, sha256sum and getfattr and none of the copier's code.
import { execFileSync, spawnSync } from "node:child_process";

export const IS_ROOT = process.getuid() === 0;
const has = (program) => spawnSync("sh", ["-c", `command -v ${program}`]).status === 0;
export const HAS_ATTR = has("getfattr") && has("setfattr");
export const HAS_ACL = HAS_ATTR && has("setfacl");

/** Runs a bash script in a folder. Each character of the result is one byte. */
export function shell(folder, script) {
  const env = { ...process.env, LC_ALL: "C" };
  return execFileSync("bash", ["-ec", script], { cwd: folder, env, encoding: "latin1", maxBuffer: 1 << 30 });
}

const ANYONE = String.raw`
  mkdir -p plain/deep/er empty read-only sticky
  echo hello > plain/a; : > plain/nothing; seq 200000 > plain/large; head -c 70000 /dev/urandom > plain/deep/er/random
  head -c 3000000 /dev/urandom > plain/huge; head -c 400000 /dev/zero > plain/zeros
  for name in $'latin\xe9\xff' $'new\nline' 'é ü 漢' '-rf' ' space ' 'back\slash\101' '*' 'a:b' plain.x plain-x; do echo x > "./$name"; done
  mkdir $'folder\xfe'; seq 100000 > $'folder\xfe/large\xfd'
  long=$(printf 'n%.0s' {1..240}); echo x > "$long"$'\xff'; echo x > "$long"é
  (for _ in {1..20}; do mkdir "$long"; cd "$long"; done; echo bottom > file; ln -s file link)
  ln -s plain/a relative; ln -s /etc/passwd absolute; ln -s .. up; ln -s nowhere dangling; ln -s "$long/$long"$'\xff' long-link
  ln plain/a plain/deep/a-again; ln plain/a z-again; ln plain/large large-again; ln -P dangling dangling-again
  mkfifo pipe; ln pipe pipe-again
  truncate -s 40M sparse; echo middle | dd of=sparse bs=4096 seek=5001 conv=notrunc status=none
  truncate -s 100K sparse-small; echo end >> sparse-small; truncate -s 1M all-hole
  echo x > setuid; chmod 4755 setuid; seq 100000 > setgid-large; chmod 2555 setgid-large; chmod 1777 sticky
  echo x > read-only/file; chmod 400 read-only/file; chmod 555 read-only
  touch -d @1234567890.123456789 plain/a plain/large empty; touch -h -d @987654321.000000001 relative
  touch -d @-86400.25 plain/nothing plain/zeros; touch -d @4102444800.999999999 plain/huge`;

const ATTRIBUTES = String.raw`
  setfattr -n user.note -v hello plain/a plain/large plain/huge plain . $'latin\xe9\xff' "$long"$'\xff' "$long"é
  setfattr -n 'user.odd=%name' -v 0x000aff3d plain/a plain/huge; setfattr -n user.empty plain/nothing plain/large`;

const ACLS = "setfacl -m u:1234:rw,g:4321:r plain/a plain/large pipe; setfacl -m u:1234:rx,d:u:1234:rwx plain/deep .";

const ROOT = String.raw`
  mknod null c 1 3; mknod disk b 259 70000; echo x > secret; chmod 0 secret
  chown 999:998 . plain plain/a plain/large pipe setuid; chown -h 70:71 relative; chown 4000000000:3000000000 plain/nothing plain/zeros
  chmod 4755 setuid; echo x > capable; seq 100000 > capable-large`;

const ROOT_ATTRIBUTES = String.raw`
  setfattr -h -n trusted.mark -v 1 relative plain/huge empty null
  setfattr -n security.capability -v 0x0100000200040000000000000000000000000000 capable capable-large`;

/** A bash script that fills the current folder with every awkward thing that this user and machine can make. */
export const AWKWARD_TREE = [
  ANYONE,
  IS_ROOT && ROOT,
  HAS_ATTR && ATTRIBUTES,
  HAS_ACL && ACLS,
  IS_ROOT && HAS_ATTR && ROOT_ATTRIBUTES,
  "chmod 750 .; touch -d @1500000000.5 .",
]
  .filter(Boolean)
  .join("\n");

export function makeAwkwardTree(folder) {
  shell(folder, AWKWARD_TREE);
}

/** Removes folders even if they are read-only or their paths are too long for Node. */
export function removeTree(folder) {
  shell("/", `chmod -R u+rwX '${folder}'; rm -rf '${folder}'`);
}

// Programs are given whole paths in bulk, and run in the file's own folder only where the path is too long for that.
const LONG = `-regextype posix-extended -regex '([^/]*/){16}.*'`;
const sections = (script) => script.split("\0\0\0");

/** Each path under the folder, with all that a copy must keep of it. Sockets and access times are left out. */
export function describeTree(folder) {
  const attributes = "getfattr -h -d -m - -e hex --absolute-names";
  const [listing, sums, devices, deep, xattrs] = sections(
    shell(
      folder,
      String.raw`PATH=/usr/bin:/bin
      find . ! -type s -printf '%p\0%i\0%y %m %U:%G %T@\0%s\0>%l\0'; printf '|\0\0\0'
      find . -type f ! \( ${LONG} \) -exec sha256sum -z {} +; printf '|\0\0\0'
      find . \( -type b -o -type c \) -exec stat --printf '%t,%T  %n\0' {} +; printf '|\0\0\0'
      find . -type f ${LONG} -printf '%p\0' -execdir sha256sum -z {} \; ; printf '|\0\0\0'
      ${HAS_ATTR ? String.raw`find . ! -type s ! \( ${LONG} \) -exec ${attributes} {} +` : ""}`,
    ),
  );
  const tree = new Map();
  const names = new Map();
  const fields = listing.split("\0");
  for (let i = 0; i + 5 <= fields.length; i += 5) {
    const [path, inode, meta, size, target] = fields.slice(i, i + 5);
    if (!names.has(inode)) names.set(inode, []);
    names.get(inode).push(path);
    tree.set(path, { meta, size: meta[0] === "f" ? size : undefined, target, names: names.get(inode) });
  }
  for (const paths of names.values()) paths.sort();
  for (const line of [sums, devices].flatMap((text) => text.split("\0").slice(0, -1)))
    tree.get(line.slice(line.indexOf("  ") + 2)).content = line.slice(0, line.indexOf("  "));
  const pairs = deep.split("\0");
  for (let i = 0; i + 2 <= pairs.length; i += 2) tree.get(pairs[i]).content = pairs[i + 1].slice(0, 64);
  for (const block of xattrs.split("\n\n").filter(Boolean)) {
    const [title, ...lines] = block.split("\n");
    const path = title
      .slice("# file: ".length)
      .replace(/\\([0-7]{3})/g, (_, octal) => String.fromCharCode(parseInt(octal, 8)));
    tree.get(path).xattrs = lines.filter((line) => !line.startsWith("security.selinux=")).sort();
  }
  return tree;
}

/** One line for each path that differs between two folders, or two results of describeTree. None if they are equal. */
export function treeDifferences(source, target) {
  const [a, b] = [source, target].map((tree) => (typeof tree === "string" ? describeTree(tree) : tree));
  const text = (entry) => JSON.stringify(entry) ?? "nothing";
  return [...new Set([...a.keys(), ...b.keys()])]
    .filter((path) => text(a.get(path)) !== text(b.get(path)))
    .map((path) => `${path}: ${text(a.get(path))} became ${text(b.get(path))}`);
}
