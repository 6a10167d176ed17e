import { CPU_WEIGHT, type LimitValue } from "../../cluster/limits.js";
import type { Runtime } from "../../docker/local-limits.js";
import type { Cgroups } from "../cgroups.js";

/** Docker takes CPU shares. A scale says what weight the kernel ends up with, and which shares give a weight. */
export type Scale = { sharesOf: (weight: LimitValue) => number; weightOf: (shares: number) => number };

const SHARES = { least: 2, usual: 1024, most: 262_144 };
const SHARES_PER_WEIGHT = SHARES.usual / CPU_WEIGHT.usual;

/** Cgroup v1 keeps the shares. Weights are not rounded, so that an original number of shares can be put back. */
export const V1_SHARES: Scale = {
  sharesOf: (weight) => Math.round(Number(weight) * SHARES_PER_WEIGHT),
  weightOf: (shares) => shares / SHARES_PER_WEIGHT,
};

const SHARE_SPAN = SHARES.most - SHARES.least;
const WEIGHT_SPAN = CPU_WEIGHT.most - CPU_WEIGHT.least;

/** Before 1.3.2, runc draws a line from the least to the most, on which the usual 1024 shares are a weight of 39. */
const LINEAR: Scale = {
  sharesOf: (weight) => SHARES.least + Math.ceil(((Number(weight) - CPU_WEIGHT.least) * SHARE_SPAN) / WEIGHT_SPAN),
  weightOf: (shares) => CPU_WEIGHT.least + Math.floor(((shares - SHARES.least) * WEIGHT_SPAN) / SHARE_SPAN),
};

/** Keeps the three points that the curve meets exactly from being rounded the wrong way. */
const ROUNDING_ERROR = 1e-9;

/** Since then, log₁₀ of the weight is (x² + 125x − 126) / 612, where x is log₂ of the shares, and it rounds up. */
const QUADRATIC: Scale = {
  sharesOf(weight) {
    const x = (Math.sqrt(125 ** 2 + 4 * (126 + 612 * Math.log10(Number(weight)))) - 125) / 2;
    return Math.floor(2 ** x + ROUNDING_ERROR);
  },
  weightOf(shares) {
    const x = Math.log2(shares);
    return Math.ceil(10 ** ((x * x + 125 * x - 126) / 612) - ROUNDING_ERROR);
  },
};

/** The scales that a node's runtime may have. Trying each and reading the kernel's file tells which, for any runtime. */
export function scalesFor({ source }: Cgroups): Scale[] {
  return source === "cgroup-v1" ? [V1_SHARES] : [QUADRATIC, LINEAR];
}

/** For a node whose files are out of sight. Undefined for a runtime whose scale is not known. */
export function scaleOf({ cgroupV2, runc }: Runtime): Scale | undefined {
  if (!cgroupV2) return V1_SHARES;
  const version = /^\d+\.\d+\.\d+/.exec(runc ?? "")?.[0];
  if (version === undefined) return undefined;
  return version.localeCompare("1.3.2", "en", { numeric: true }) < 0 ? LINEAR : QUADRATIC;
}
