import type { Cluster } from '../state/cluster.js';
import type { Kind } from '../kube/kinds.js';
import type { NodeRoles } from '../kube/node-roles.js';
import type { KubeObject, ObjectRef } from '../kube/object.js';
import type { RunkSubject } from '../subjects/runk-agent/subject.js';
import type { Read } from '../state/trim.js';
import type { WorkloadChange } from '../kube/workloads/workload.js';
import type { NodeSettings } from '../subjects/node-settings/index.js';
import type { Path, Source } from '../text/source.js';

export type Severity = 'deny' | 'warn';

/** Who is asking: the webhook, `policies test` or `policies audit`. */
export type Stage = 'admission' | 'files' | 'audit';

export interface Finding {
  /** `deny` when the failure follows from what is known; `warn` when it is likely or depends on something unseen. */
  readonly severity: Severity;
  /** Names the problem in a way that survives edits, so that an update can be compared with the old object. */
  readonly key: string;
  /** The field to look at, such as `['spec', 'replicas']`. */
  readonly path: Path;
  /** One line that names the real objects, nodes and values. */
  readonly message: string;
  /** One line. */
  readonly fix: string;
  /** How bad the problem is. An update that raises it is worse than the old object. 0 when left out. */
  readonly magnitude?: number;
  /** The key of a milder problem that this one includes. An update that is left with only that one is no worse. */
  readonly includes?: string;
  /** Stays a warning under `strict`. */
  readonly neverDeny?: boolean;
  /** Manifests that mend the problem. */
  readonly remedy?: string;
  /** The document that `path` is in, when that is not the judged object. */
  readonly source?: Source;
  /** The line, from 1, within the string at `path`, or within the source's text. */
  readonly innerLine?: number;
  /** The key of an object that gets this same finding when it is judged. A report that has both keeps that one. */
  readonly sharedWith?: string;
}

/** What a policy can be about, and what its `check` then receives. */
export interface Subjects {
  readonly workload: WorkloadChange;
  readonly 'node-settings': NodeSettings;
  readonly 'runk-agent': RunkSubject;
  readonly object: KubeObject;
}

export interface Context {
  readonly stage: Stage;
  /** The cluster that the object is entering. Kinds that are unsynced, stale or forbidden read as not known. */
  readonly cluster: Cluster;
  readonly nodeRoles: NodeRoles;
  /** The policy's own settings, with the defaults filled in. */
  readonly options: Readonly<Record<string, unknown>>;
  /** The namespace of the judged object. */
  readonly namespace: string | undefined;
  /** Whether a message may name this object, under the `nameOtherNamespaces` setting. */
  readonly mayName: (object: ObjectRef) => boolean;
}

/** A JSON Schema for one setting. Its `description` is shown when a value does not fit. */
export interface OptionSchema {
  readonly description: string;
  readonly default?: unknown;
  readonly [keyword: string]: unknown;
}

export interface PolicyOn<S extends keyof Subjects> {
  /** Lower-case words joined by hyphens. */
  readonly id: string;
  /** One line, for `policies list`. */
  readonly summary: string;
  readonly subject: S;
  /** For the subject `object`: the kinds to judge. */
  readonly kinds?: readonly Kind[];
  /** The kinds that `check` asks the cluster about. Only these are watched. */
  readonly reads?: readonly Read[];
  readonly options?: Readonly<Record<string, OptionSchema>>;
  /** Markdown for `policies explain`. A built-in policy has a README instead. */
  readonly page?: string;
  /** Synchronous, with no I/O, clock or logger. */
  check(subject: Subjects[S], context: Context): readonly Finding[];
}

export type Policy = { [S in keyof Subjects]: PolicyOn<S> }[keyof Subjects];

/** Gives `check` the type of its subject. */
export function definePolicy<S extends keyof Subjects>(policy: PolicyOn<S>): PolicyOn<S> {
  return policy;
}
