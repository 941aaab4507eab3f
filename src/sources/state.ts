/** The cluster state from a file: a snapshot, `kubectl get -o yaml` output, or plain manifests. */
import type { State } from '../engine/judge-set.js';
import { API_VERSION } from '../settings/schema.js';
import type { Knowledge } from '../state/cluster.js';
import { identityOf, isKubeObject, type KubeObject } from '../kube/object.js';
import { Store } from '../state/store.js';
import type { Trim } from '../state/trim.js';
import { asString, asStrings } from '../text/value.js';
import { InputError, parseRequired, readRequired } from '../io/read.js';
import type { Scoper } from '../kube/scope.js';
import { flatten } from './objects.js';

const SNAPSHOT_FORMAT = 1;

/** The first document of a snapshot. `listed` are the kinds that it holds in full; any other kind is not known. */
export function snapshotHeader(listed: readonly string[]): KubeObject {
  return { apiVersion: API_VERSION, kind: 'Snapshot', format: SNAPSHOT_FORMAT, listed };
}

export const isSnapshotHeader = ({ apiVersion, kind }: KubeObject): boolean =>
  kind === 'Snapshot' && apiVersion.startsWith('landfall.dev/');

export function stateOf(objects: readonly KubeObject[], trim: Trim): State {
  const stored = new Store();
  const originals = new Map<string, KubeObject>();
  for (const object of objects) {
    const { kindId, key } = identityOf(object);
    const trimmed = trim(object);
    originals.set(key, object);
    if (trimmed) stored.put(trimmed);
    else stored.delete(kindId, key);
  }
  const header = objects.find(isSnapshotHeader);
  const listed = new Set(asStrings(header?.listed));
  const hasNodes = stored.nodes.size > 0;
  const knowledge: Knowledge = header
    ? (kindId) => (listed.has(kindId) ? 'complete' : 'unknown')
    : (kindId) => (kindId !== 'Node' || hasNodes ? 'given' : 'unknown');
  return { stored, knowledge, originals };
}

/** With no file, an empty state. Anything wrong with a file is fatal: holes in the state would give wrong verdicts. */
export async function readState(
  file: string | undefined,
  trim: Trim,
  scope: Scoper,
  namespace?: string,
): Promise<State & { namespace: string }> {
  if (file === undefined) return { ...stateOf([], trim), namespace: namespace ?? 'default' };
  const documents = parseRequired(file, await readRequired(file));
  const objects = documents
    .flatMap((document) => flatten(document))
    .map(({ value, locate }) => {
      if (!isKubeObject(value))
        throw new InputError(`${file}:${locate([]).line}: expected a Kubernetes object, with apiVersion and kind`);
      if (isSnapshotHeader(value) && value.format !== SNAPSHOT_FORMAT) {
        throw new InputError(
          `${file}: this snapshot has format ${JSON.stringify(value.format)}, which needs a newer landfall`,
        );
      }
      return scope(value, namespace ?? 'default');
    });
  // A snapshot remembers its context's namespace, so that a manifest without one lands where `--cluster` puts it.
  return {
    ...stateOf(objects, trim),
    namespace: namespace ?? asString(objects.find(isSnapshotHeader)?.namespace) ?? 'default',
  };
}
