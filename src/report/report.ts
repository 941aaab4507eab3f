/** Gathers verdicts into what the commands print. */
import type { Ruling, Verdict } from '../engine/evaluate.js';
import type { Policy, Severity } from '../engine/policy.js';
import { hasExpired, type ExemptionEntry } from '../engine/settings.js';
import type { Config } from '../settings/config.js';
import type { Inputs } from '../sources/inputs.js';
import { formatRef, identityOf, type KubeObject, type ObjectRef } from '../kube/object.js';
import { formatPath } from '../text/source.js';

export interface ReportedFinding {
  readonly policy: string;
  readonly severity: Severity;
  readonly object: ObjectRef;
  /** An object read from a cluster has no file or line. */
  readonly file?: string | undefined;
  readonly line?: number | undefined;
  readonly path: string;
  readonly message: string;
  readonly fix: string;
  readonly remedy?: string | undefined;
}

/** A finding, with what only some formats use. */
export interface Item {
  readonly finding: ReportedFinding;
  readonly apiVersion: string;
  /** Stays the same when the file is edited. */
  readonly key: string;
  /** The line of the file. */
  readonly excerpt: string | undefined;
}

export interface Report {
  readonly checked: number;
  readonly items: readonly Item[];
  readonly audited: readonly Item[];
  readonly exempted: number;
  readonly expiredExemptions: readonly ExemptionEntry[];
  readonly skipped: Inputs['skipped'];
  readonly errors: Inputs['errors'];
  readonly policies: readonly Policy[];
}

export interface Place {
  readonly object: KubeObject;
  readonly file?: string;
  readonly line?: number;
  readonly text?: string;
}

export interface Judged {
  readonly object: KubeObject;
  readonly file?: string;
  readonly verdict: Verdict;
  readonly placeOf: (ruling: Ruling) => Place;
}

/** A long line, or one that names a credential, may hold more than the field at fault. */
function excerptOf({ object, text = '' }: Place): string | undefined {
  const mayHoldSecret = object.kind === 'Secret' || /keydata|deploytoken|password|secret|\btoken\b/i.test(text);
  return mayHoldSecret || text.trim() === '' || text.trim().length > 160 ? undefined : text.trim();
}

/** Each problem once: on the object that it belongs to, when that object was judged too and has it as gravely. */
function itemsOf(judged: readonly Judged[], list: 'findings' | 'audited' | 'exempted'): Item[] {
  const gravest = new Map<string, Severity>();
  const idOf = (objectKey: string, { policy, key }: Ruling): string => JSON.stringify([objectKey, policy, key]);
  for (const { object, verdict } of judged) {
    for (const ruling of [...verdict.findings, ...verdict.audited, ...verdict.exempted]) {
      const id = idOf(identityOf(object).key, ruling);
      if (gravest.get(id) !== 'deny') gravest.set(id, ruling.severity);
    }
  }
  const items = new Map<string, Item>();
  for (const { object, verdict, placeOf } of judged) {
    for (const ruling of verdict[list]) {
      const { policy, severity, message, fix, remedy, sharedWith } = ruling;
      const there =
        sharedWith === undefined || sharedWith === identityOf(object).key
          ? undefined
          : gravest.get(idOf(sharedWith, ruling));
      if (there === 'deny' || there === severity) continue;
      const place = placeOf(ruling);
      const { kind, namespace, name, key } = identityOf(place.object);
      const { file, line } = place;
      const finding = {
        policy,
        severity,
        object: { kind, namespace, name },
        file,
        line,
        path: formatPath(ruling.path),
        message,
        fix,
        remedy,
      };
      const id = JSON.stringify([policy, key, file, line, finding.path, message]);
      if (items.get(id)?.finding.severity === 'deny') continue;
      items.set(id, {
        finding,
        apiVersion: place.object.apiVersion,
        key: idOf(key, ruling),
        excerpt: excerptOf(place),
      });
    }
  }
  return [...items.values()];
}

/** `sets` are judged apart from each other, as with `--each`. */
export function buildReport(
  sets: readonly (readonly Judged[])[],
  { checked, skipped, errors }: Pick<Report, 'checked' | 'skipped' | 'errors'>,
  { settings, policies }: Config,
  now: Date,
): Report {
  const failures = sets.flat().flatMap(({ object, file, verdict }) => {
    const ref = formatRef(identityOf(object));
    return verdict.errors.map(({ policy, message }) => ({
      file: file ?? ref,
      message: `the policy ${policy} failed on ${ref}: ${message}`,
    }));
  });
  return {
    checked,
    items: sets.flatMap((set) => itemsOf(set, 'findings')),
    audited: sets.flatMap((set) => itemsOf(set, 'audited')),
    exempted: sets.flatMap((set) => itemsOf(set, 'exempted')).length,
    expiredExemptions: settings.exemptions.map(({ entry }) => entry).filter((entry) => hasExpired(entry, now)),
    skipped,
    errors: [...errors, ...failures],
    policies,
  };
}

export function count({ items }: Report, severity: Severity): number {
  return items.filter(({ finding }) => finding.severity === severity).length;
}

export function exitCodeOf(report: Report, failOn: Severity): number {
  if (report.errors.length > 0) return 2;
  return count(report, 'deny') > 0 || (failOn === 'warn' && report.items.length > 0) ? 1 : 0;
}

/** `DaemonSet monitoring/metrics: the message; fix: the fix`, for formats with one text to a finding. */
export function sentenceOf({ object, message, fix }: ReportedFinding): string {
  return `${formatRef(object)}: ${message}; fix: ${fix}`;
}
