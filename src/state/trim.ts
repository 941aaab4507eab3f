/** Reduces an object to what policies read. The state and snapshots hold nothing else, and so hold no secret. */
import { overlay, project, type Shape } from '../text/shape.js';
import { asFields, asList, at, pick, withValue, type Fields } from '../text/value.js';
import type { Kind } from '../kube/kinds.js';
import { NODE_SHAPE } from '../kube/nodes.js';
import { isTerminating, kindIdOf, metadataOf, type KubeObject } from '../kube/object.js';
import { RBAC_GROUP, RBAC_SHAPE } from '../kube/rbac/objects.js';
import { runsKuscia } from '../subjects/runk-agent/agent.js';
import { trimRunkConfigs } from '../subjects/runk-agent/config.js';
import { claimsPorts, readWorkload, trimWorkload } from '../kube/workloads/workload.js';

/** A kind to keep in the cluster state. */
export interface Read extends Kind {
  /** Dotted paths such as `spec.capacity`. With this, every object of the kind is kept, with its labels too. */
  readonly fields?: readonly string[];
}

const SHAPES: ReadonlyMap<string, Shape> = new Map([
  ['Node', NODE_SHAPE],
  ['PriorityClass.scheduling.k8s.io', { value: true, globalDefault: true, preemptionPolicy: true }],
  ['NodePool.apps.openyurt.io', { metadata: { labels: true } }],
]);

/** Undefined when no built-in policy has a use for the object. */
function builtInFields(object: KubeObject, kindId: string, comparable: boolean): Fields | undefined {
  const shape = kindId.endsWith(`.${RBAC_GROUP}`) ? RBAC_SHAPE : SHAPES.get(kindId);
  if (shape) return asFields(project(object, shape));
  if (kindId === 'ConfigMap' || kindId === 'Secret') return trimRunkConfigs(object);
  if (kindId === 'ServiceAccount') {
    return object.automountServiceAccountToken === false ? { automountServiceAccountToken: false } : undefined;
  }
  const workload = isTerminating(object) ? undefined : readWorkload(object);
  const matters = workload && (claimsPorts(workload) || workload.podSets.some(({ spec }) => runsKuscia(spec)));
  return matters ? trimWorkload(workload, comparable) : undefined;
}

/** The object's identity and owner, with the given fields. */
export function stubOf(object: KubeObject, fields: unknown = {}): KubeObject {
  const all = metadataOf(object);
  const metadata = pick(all, ['name', 'generateName', 'namespace', 'creationTimestamp', 'deletionTimestamp']);
  if (metadata.name !== undefined) delete metadata.generateName;
  const owner = asList(all.ownerReferences).find((each) => asFields(each).controller === true);
  if (owner) metadata.ownerReferences = [pick(owner, ['apiVersion', 'kind', 'name', 'controller'])];
  const { metadata: more, ...rest } = asFields(fields);
  return { apiVersion: object.apiVersion, kind: object.kind, metadata: { ...metadata, ...asFields(more) }, ...rest };
}

/** Pass `comparable` as false for an object that no update will be compared with. */
export type Trim = (object: KubeObject, options?: { readonly comparable: boolean }) => KubeObject | undefined;

export function trimmer(reads: readonly Read[] = []): Trim {
  const extra = new Map<string, string[][]>();
  for (const read of reads) {
    if (!read.fields) continue;
    const paths = extra.get(kindIdOf(read)) ?? [['metadata', 'labels']];
    extra.set(kindIdOf(read), [...paths, ...read.fields.map((field) => field.split('.'))]);
  }
  return (object, options) => {
    const kindId = kindIdOf(object);
    const builtIn = builtInFields(object, kindId, options?.comparable ?? true);
    const paths = extra.get(kindId);
    if (!paths) return builtIn && stubOf(object, builtIn);
    const asked = paths
      .filter((path) => at(object, path) != null)
      .reduce((kept, path) => withValue(kept, path, at(object, path)), {});
    return stubOf(object, overlay(builtIn, asked));
  };
}
