/** What each kind of subject is found in, and how. */
import type { Cluster } from '../state/cluster.js';
import {
  CARRIER_KINDS,
  CONFIG_MAP,
  distinctKinds,
  RBAC_KINDS,
  SERVICE_ACCOUNT,
  WORKLOAD_KINDS,
  type Kind,
} from '../kube/kinds.js';
import { kindIdOf, type KubeObject } from '../kube/object.js';
import { subjectsOfChange, subjectsOfWorkload } from '../subjects/runk-agent/subject.js';
import type { Read } from '../state/trim.js';
import { unplaced } from '../kube/workloads/pod-set.js';
import { readWorkload, type Workload } from '../kube/workloads/workload.js';
import { CarrierSet, isCarrier } from '../subjects/node-settings/index.js';
import type { Source } from '../text/source.js';
import type { Policy, Subjects } from './policy.js';

/** One object on its way into a cluster, or out of it. */
export interface Submission {
  readonly object: KubeObject;
  /** The stored version, on an update. */
  readonly oldObject?: KubeObject | undefined;
  /** `object` is being deleted. */
  readonly deleted?: boolean;
  /** The request cannot make anything worse, as when it scales down. */
  readonly harmless?: boolean;
  /** `object` is a patch. Where its pods go and what they mount is written elsewhere. */
  readonly partial?: boolean;
  /** For a file: the document or text, and the other kubelet settings of its set. */
  readonly written?: { readonly source: Source; readonly carriers: CarrierSet; readonly replacement?: unknown };
}

const SUBJECT_KINDS: Readonly<Record<keyof Subjects, readonly Kind[]>> = {
  workload: WORKLOAD_KINDS,
  'node-settings': CARRIER_KINDS,
  'runk-agent': [CONFIG_MAP, SERVICE_ACCOUNT, ...RBAC_KINDS, ...WORKLOAD_KINDS],
  object: [],
};

export const SUBJECT_NAMES: readonly string[] = Object.keys(SUBJECT_KINDS);

/** The kinds whose arrival the policies judge. */
export function kindsJudged(policies: readonly Policy[]): Kind[] {
  return distinctKinds(
    policies.flatMap(({ subject, kinds = [] }) => (subject === 'object' ? kinds : SUBJECT_KINDS[subject])),
  );
}

/** What the policies read. A kind comes once for each policy that reads it, since each may ask for other fields. */
export function kindsRead(policies: readonly Policy[]): Read[] {
  return policies.flatMap(({ reads = [] }) => reads);
}

/** Finds each kind of subject in a submission at most once, however many policies ask. */
export class SubjectFinder {
  readonly cluster: Cluster;
  readonly #submission: Submission;
  readonly #found: { -readonly [S in keyof Subjects]?: readonly Subjects[S][] } = {};

  constructor(submission: Submission, cluster: Cluster) {
    this.#submission = submission;
    this.cluster = cluster;
  }

  of({ subject, kinds = [] }: Policy): readonly Subjects[keyof Subjects][] {
    const { object, deleted } = this.#submission;
    // A deletion can only take a grant away.
    if (subject === 'runk-agent') return (this.#found[subject] ??= this.#runkAgents());
    if (deleted) return [];
    if (subject === 'workload') return this.#workloads();
    if (subject === 'node-settings') return (this.#found[subject] ??= this.#nodeSettings());
    return kinds.some((kind) => kindIdOf(kind) === kindIdOf(object)) ? [object] : [];
  }

  #workloads(): readonly Subjects['workload'][] {
    if (this.#found.workload) return this.#found.workload;
    const { object, oldObject, partial } = this.#submission;
    const read = (each: KubeObject): Workload | undefined => {
      const workload = readWorkload(each);
      return workload && partial ? { ...workload, podSets: workload.podSets.map(unplaced) } : workload;
    };
    const workload = read(object);
    const previous = workload && oldObject && (oldObject === object ? workload : read(oldObject));
    return (this.#found.workload = workload ? [{ workload, previous }] : []);
  }

  #runkAgents(): Subjects['runk-agent'][] {
    const { object, oldObject, deleted, partial } = this.#submission;
    if (partial) return [];
    if (deleted) return subjectsOfChange(object, undefined, this.cluster);
    const [change] = this.#workloads();
    return change
      ? subjectsOfWorkload(change.workload, this.cluster)
      : subjectsOfChange(oldObject, object, this.cluster);
  }

  #nodeSettings(): Subjects['node-settings'][] {
    const { object, written } = this.#submission;
    const source = written?.source ?? { value: object };
    if (!written && !isCarrier(source)) return [];
    const carriers = written?.carriers ?? new CarrierSet([source]);
    return carriers.nodeSettings(source, {
      nodes: () => this.cluster.nodes?.all() ?? [],
      replacement: written?.replacement,
    });
  }
}
