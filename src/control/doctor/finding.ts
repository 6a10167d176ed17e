/** `fail` means that swarmopt cannot do its work, or that something of its own is left behind. */
export type Finding = {
  check: string;
  status: "ok" | "warn" | "fail";
  message: string;
  fix?: string;
  otherFixes?: string[];
};

export const ok = (check: string, message: string): Finding => ({ check, status: "ok", message });
export const warn = (check: string, message: string, fix: string): Finding => ({ check, status: "warn", message, fix });
export const fail = (check: string, message: string, fix: string): Finding => ({ check, status: "fail", message, fix });

export function orElse(problems: Finding[], fine: Finding): Finding[] {
  return problems.length > 0 ? problems : [fine];
}

/** Our errors are a cause and then a cure, a sentence each. */
export function failureOf(check: string, text: string): Finding {
  const [, cause = text, cure = "Cure that, and run doctor again."] = /^(.*?\.) ([A-Z].*)$/.exec(text) ?? [];
  return fail(check, cause, cure);
}
