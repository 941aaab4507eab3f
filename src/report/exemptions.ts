/** The exemptions that somebody should take out of the settings. */
import type { Verdict } from '../engine/evaluate.js';
import { describeExemption, hasExpired, nameExemption, type ExemptionEntry } from '../engine/settings.js';
import type { Config } from '../settings/config.js';

export interface StaleExemptions {
  readonly expiredExemptions: readonly ExemptionEntry[];
  /** These are in force, and their policy ran, but they covered no finding. */
  readonly unusedExemptions: readonly ExemptionEntry[];
}

export function staleExemptions(
  verdicts: readonly Verdict[],
  { settings, policies }: Config,
  now: Date,
): StaleExemptions {
  const entries = settings.exemptions.map(({ entry }) => entry);
  const used = new Set(verdicts.flatMap(({ exempted }) => exempted).flatMap(({ exemptedBy = [] }) => exemptedBy));
  const couldApply = (entry: ExemptionEntry): boolean =>
    !hasExpired(entry, now) && policies.some(({ id }) => id === entry.policy);
  return {
    expiredExemptions: entries.filter((entry) => hasExpired(entry, now)),
    unusedExemptions: entries.filter((entry) => couldApply(entry) && !used.has(entry)),
  };
}

/** One sentence for each. */
export function exemptionNotes({ expiredExemptions, unusedExemptions }: StaleExemptions): string[] {
  return [
    ...expiredExemptions.map(describeExemption),
    ...unusedExemptions.map((entry) => `${nameExemption(entry)} matches nothing that was checked (${entry.reason})`),
  ];
}
