/** Judges files as one set of objects entering one cluster. */
import { Cluster, type Knowledge } from '../state/cluster.js';
import { identityOf, type KubeObject } from '../kube/object.js';
import { Store } from '../state/store.js';
import { stubOf, trimmer, type Trim } from '../state/trim.js';
import { CarrierSet } from '../subjects/node-settings/index.js';
import type { Source } from '../text/source.js';
import { at, withValue } from '../text/value.js';
import { Alternatives, type Variant } from './alternatives.js';
import { evaluate, type Environment, type Verdict } from './evaluate.js';
import { kindsRead } from './subjects.js';

export interface Entry {
  readonly source: Source & { readonly file: string };
  /** A file that is no API object is stood in for by one that names it. */
  readonly object: KubeObject;
  readonly partial: boolean;
  /** A patch that was not applied here may still change its pod template, so whether that changes is not known. */
  readonly awaitsPatch?: boolean;
}

/** What is already in the cluster. */
export interface State {
  readonly stored: Store;
  readonly knowledge: Knowledge;
  /** Objects by key, as whole as they were given, to be the old object of an update. */
  readonly originals: ReadonlyMap<string, KubeObject>;
}

/** `kubectl apply` keeps the status, and keeps the replica count when the manifest has none, as under an autoscaler. */
function asApplied(object: KubeObject, old: KubeObject | undefined): KubeObject {
  const applied = old?.status == null || object.status != null ? object : { ...object, status: old.status };
  const replicas = at(old, ['spec', 'replicas']);
  if (replicas == null || at(object, ['spec', 'replicas']) !== undefined) return applied;
  return withValue(applied, ['spec', 'replicas'], replicas) as KubeObject;
}

/** The versions of each object that the state has a use for. More than one are alternatives, such as two overlays. */
function variantsOf(entries: readonly Entry[], state: State, trim: Trim): Map<string, Variant[]> {
  const whole = entries
    .filter(({ partial }) => !partial)
    .map(({ object, source }) => {
      const { kindId, key } = identityOf(object);
      return { kindId, key, object, file: source.file, trimmed: trim(asApplied(object, state.originals.get(key))) };
    });
  const useful = new Set(
    whole.filter((each) => each.trimmed ?? state.stored.get(each.kindId, each.key)).map(({ key }) => key),
  );
  const variants = new Map<string, Variant[]>();
  whole.forEach(({ kindId, key, object, file, trimmed }, index) => {
    if (!useful.has(key)) return;
    const earlier = variants.get(key) ?? [];
    // Of two that want one port, the later in the queue gets the finding: updates, new workloads, then CronJobs.
    const queue = kindId === 'CronJob.batch' ? 2 : state.originals.has(key) ? 0 : 1;
    const turn = earlier[0]?.turn ?? `~${queue}${String(index).padStart(9, '0')}`;
    earlier.push({ key, file, object: trimmed ?? stubOf(object), turn });
    variants.set(key, earlier);
  });
  return variants;
}

/** Nodes among the inputs change a fleet that is known, for as long as `work` runs. They never make it known. */
function withNodes<T>(nodes: readonly KubeObject[], { stored }: State, work: () => T): T {
  const before = nodes.map(identityOf).map(({ kindId, key }) => ({ kindId, key, object: stored.get(kindId, key) }));
  for (const node of nodes) stored.put(node);
  const result = work();
  for (const { kindId, key, object } of before) {
    if (object) stored.put(object);
    else stored.delete(kindId, key);
  }
  return result;
}

/** An entry has more than one verdict when it was judged with each of several overlays. */
export function judgeSet<E extends Entry>(
  entries: readonly E[],
  state: State,
  rules: Omit<Environment, 'cluster' | 'stage'>,
): { entry: E; verdict: Verdict }[] {
  const variants = variantsOf(entries, state, trimmer(kindsRead(rules.policies)));
  const incoming = new Store();
  const nodes: KubeObject[] = [];
  for (const [first] of variants.values()) {
    if (first?.object.kind === 'Node') nodes.push(first.object);
    else if (first) incoming.put(first.object, first.turn);
  }
  const alternatives = new Alternatives(incoming, variants);
  const carriers = new CarrierSet(entries.map(({ source }) => source));
  const cluster = new Cluster({
    stored: state.stored,
    knowledge: state.knowledge,
    incoming,
    judging: 'incoming',
    isElsewhere: alternatives.isElsewhere,
  });
  const environment: Environment = { ...rules, cluster, stage: 'files' };

  return withNodes(nodes, state, () =>
    entries.flatMap((entry) => {
      const { source, partial } = entry;
      const { key } = identityOf(entry.object);
      const oldObject = state.originals.get(key);
      const submission = {
        object: asApplied(entry.object, oldObject),
        oldObject,
        partial,
        written: { source, carriers },
      };
      // Only an object that the state has a use for can depend on which alternatives are shown.
      const viewpoints = variants.has(key) ? alternatives.viewpointsOf(source.file, key) : [undefined];
      return viewpoints.map((viewpoint) => {
        if (viewpoint !== undefined) alternatives.showFrom(viewpoint);
        return { entry, verdict: evaluate(submission, environment) };
      });
    }),
  );
}
