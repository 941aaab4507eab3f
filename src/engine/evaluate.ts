/** Runs policies on one object, and alone applies the severity rules. */
import type { Cluster } from '../state/cluster.js';
import { identityOf, isTerminating, type Identity } from '../kube/object.js';
import { authorshipOf } from '../kube/workloads/workload.js';
import { asFields } from '../text/value.js';
import { messageOf } from '../text/words.js';
import type { Context, Finding, Policy, PolicyOn, Severity, Stage, Subjects } from './policy.js';
import { hasExpired, modeOf, optionsOf, type ExemptionEntry, type Mode, type Settings } from './settings.js';
import { SubjectFinder, type Submission } from './subjects.js';

export interface Environment {
  readonly policies: readonly Policy[];
  readonly settings: Settings;
  readonly cluster: Cluster;
  readonly stage: Stage;
  /** Decides which exemptions have expired. */
  readonly now: Date;
}

/** A finding with its final severity. */
export interface Ruling extends Finding {
  readonly policy: string;
  /** An exemption would have covered it, but has run out. */
  readonly expiredExemption?: ExemptionEntry;
}

export interface PolicyError {
  readonly policy: string;
  readonly message: string;
}

export interface Verdict {
  readonly allowed: boolean;
  readonly findings: readonly Ruling[];
  /** From policies in `audit` mode: to be recorded, and not shown to the person applying. */
  readonly audited: readonly Ruling[];
  readonly exempted: readonly Ruling[];
  /** Policies that threw. They deny nothing. */
  readonly errors: readonly PolicyError[];
}

const NO_FINDINGS: readonly Finding[] = [];

function isFinding(value: unknown): value is Finding {
  const { severity, key, path, message, fix } = asFields(value);
  const isText = [key, message, fix].every((field) => typeof field === 'string');
  return isText && Array.isArray(path) && (severity === 'deny' || severity === 'warn');
}

function run(
  policy: Policy,
  finder: SubjectFinder,
  { namespace }: Identity,
  { settings, stage }: Environment,
): readonly Finding[] {
  const subjects = finder.of(policy);
  if (subjects.length === 0) return NO_FINDINGS;
  const context: Context = {
    stage,
    cluster: finder.cluster,
    nodeRoles: settings.nodeRoles,
    options: optionsOf(settings, policy),
    namespace,
    mayName: (other) => settings.nameOtherNamespaces || other.namespace === undefined || other.namespace === namespace,
  };
  let findings = NO_FINDINGS;
  for (const subject of subjects) {
    // Users' policies are plain JavaScript, so the types prove nothing here.
    const found: unknown = (policy as PolicyOn<keyof Subjects>).check(subject, context);
    if (found instanceof Promise) found.catch(() => undefined);
    if (!Array.isArray(found) || !found.every(isFinding)) {
      throw new TypeError('check must return a list of findings, each with severity, key, path, message and fix');
    }
    if (found.length > 0) findings = findings.concat(found);
  }
  return findings;
}

function proposedSeverity({ severity, neverDeny }: Finding, mode: Mode): Severity {
  if (neverDeny || mode === 'warn') return 'warn';
  return mode === 'strict' ? 'deny' : severity;
}

function isNoWorse(now: Finding, old: Finding): boolean {
  const hardened = now.severity === 'deny' && old.severity === 'warn';
  return (now.key === old.key || now.key === old.includes) && !hardened && (now.magnitude ?? 0) <= (old.magnitude ?? 0);
}

/** The old object as an update that changes nothing, in the cluster as it was. */
function finderOfOld({ oldObject, written }: Submission, cluster: Cluster): SubjectFinder | undefined {
  if (!oldObject) return undefined;
  const submission = { object: oldObject, oldObject, written: written && { ...written, replacement: oldObject } };
  return new SubjectFinder(submission, cluster.before);
}

export function evaluate(submission: Submission, environment: Environment): Verdict {
  const { object, deleted = false, harmless = false } = submission;
  const { settings, cluster, now } = environment;
  const findings: Ruling[] = [];
  const audited: Ruling[] = [];
  const exempted: Ruling[] = [];
  const errors: PolicyError[] = [];

  const authorship = authorshipOf(object);
  if (authorship === 'covered' || (isTerminating(object) && !deleted))
    return { allowed: true, findings, audited, exempted, errors };

  const identity = identityOf(object);
  const finder = new SubjectFinder(submission, cluster);
  let oldFinder: SubjectFinder | undefined;

  for (const policy of environment.policies) {
    const mode = modeOf(settings, policy.id, identity.namespace);
    if (mode === 'off') continue;
    try {
      const found = run(policy, finder, identity, environment);
      if (found.length === 0) continue;

      // The cluster hides what is not known, and the built-in policies reason without it. Others may not.
      const isBlind = policy.reads?.some((read) => read.fields && !cluster.knows(read)) ?? false;
      const mayDeny = !deleted && !harmless && !isBlind && authorship === 'direct';
      const needsOld = mayDeny && found.some((finding) => proposedSeverity(finding, mode) === 'deny');
      if (needsOld) oldFinder ??= finderOfOld(submission, cluster);
      const inherited = needsOld && oldFinder ? run(policy, oldFinder, identity, environment) : NO_FINDINGS;

      const exemptions = settings.exemptions.filter(
        ({ entry, covers }) => entry.policy === policy.id && covers(identity),
      );
      const isExempt = exemptions.some(({ entry }) => !hasExpired(entry, now));
      const expired = !isExempt && exemptions[0] ? { expiredExemption: exemptions[0].entry } : undefined;

      for (const finding of found) {
        const denies =
          mayDeny && proposedSeverity(finding, mode) === 'deny' && !inherited.some((old) => isNoWorse(finding, old));
        const ruling: Ruling = { ...finding, policy: policy.id, severity: denies ? 'deny' : 'warn', ...expired };
        (isExempt ? exempted : mode === 'audit' ? audited : findings).push(ruling);
      }
    } catch (error) {
      errors.push({ policy: policy.id, message: messageOf(error) });
    }
  }
  return { allowed: findings.every(({ severity }) => severity !== 'deny'), findings, audited, exempted, errors };
}
