import { project } from '../../text/shape.js';
import { asFields, at, isFields, pick, type Fields } from '../../text/value.js';
import { controllerOf, identityOf, kindIdOf, type Identity, type KubeObject } from '../object.js';
import { BUILT_IN_READERS, type WorkloadReader } from './built-in.js';
import { CRD_READERS } from './crds.js';
import type { PodSet } from './pod-set.js';
import { fingerprintMetadata, HASH_LABELS } from './template.js';

const READERS: ReadonlyMap<string, WorkloadReader> = new Map([...BUILT_IN_READERS, ...CRD_READERS]);

/** Anything that runs pods, a bare Pod included. */
export interface Workload extends Identity {
  readonly object: KubeObject;
  readonly owner: Identity | undefined;
  readonly podSets: readonly PodSet[];
}

export function isWorkloadKind(kindId: string): boolean {
  return READERS.has(kindId);
}

export function readWorkload(object: KubeObject, identity: Identity = identityOf(object)): Workload | undefined {
  const { kind, namespace, name, kindId, key } = identity;
  const podSets = READERS.get(kindId)?.read(object, []);
  return podSets && { kind, namespace, name, kindId, key, object, owner: controllerOf(object), podSets };
}

/** For `Resource.derive`, so that everything that needs the workload shares one reading of it. */
export function workloadIn({ object, identity }: { object: KubeObject; identity: Identity }): Workload | undefined {
  return readWorkload(object, identity);
}

export function claimsPorts({ podSets }: Workload): boolean {
  return podSets.some(({ claims }) => claims.length > 0);
}

const MIRROR_POD = 'kubernetes.io/config.mirror';

/**
 * The fields of a workload that policies read. It holds no environment, arguments or other possible secrets.
 * `comparable` adds what it takes to be the old object of an update, which costs more than all the rest.
 */
export function trimWorkload({ object, kindId, podSets }: Workload, comparable: boolean): Fields {
  const kept = asFields(project(object, READERS.get(kindId)?.shape ?? {}));
  for (const { claims, template, specPath } of comparable ? podSets : []) {
    const copy = at(kept, specPath.slice(0, -1));
    // A Pod is its own template, and is never replaced.
    if (claims.length > 0 && isFields(copy) && !copy.metadata && kindId !== 'Pod') {
      Object.assign(copy, { metadata: fingerprintMetadata(template) });
    }
  }
  const labels = pick(at(object, ['metadata', 'labels']), [...HASH_LABELS.keys()]);
  return Object.keys(labels).length > 0 ? { metadata: { labels }, ...kept } : kept;
}

/**
 * Judge what a person applies. `covered`: a workload that is itself judged made this object. `indirect`: another
 * controller or a kubelet made it, and nobody would see a denial.
 */
export function authorshipOf(object: KubeObject): 'direct' | 'covered' | 'indirect' {
  const kindId = kindIdOf(object);
  if (!isWorkloadKind(kindId)) return 'direct';
  const owner = controllerOf(object);
  if (owner && owner.kindId !== 'Pod' && isWorkloadKind(owner.kindId)) return 'covered';
  if (kindId === 'Pod' && at(object, ['metadata', 'annotations', MIRROR_POD]) != null) return 'indirect';
  return owner && ['Pod', 'ReplicaSet.apps', 'Job.batch'].includes(kindId) ? 'indirect' : 'direct';
}
