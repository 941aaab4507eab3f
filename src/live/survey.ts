/** Reads a cluster once, for `audit`, `snapshot` and `test --cluster`. */
import { setTimeout as sleep } from 'node:timers/promises';
import { kindsJudged, kindsRead } from '../engine/subjects.js';
import type { Config } from '../settings/config.js';
import { InputError } from '../io/read.js';
import { snapshotHeader } from '../sources/state.js';
import { distinctKinds, resourceNameOf, type Kind } from '../kube/kinds.js';
import { identityOf, kindIdOf, type KubeObject } from '../kube/object.js';
import { stubOf } from '../state/trim.js';
import { authorshipOf, readWorkload, trimWorkload } from '../kube/workloads/workload.js';
import { saveSettings } from '../subjects/node-settings/index.js';
import { overlay } from '../text/shape.js';
import { ApiError, causeOf, statusOf, type ApiClient } from './client.js';
import { list } from './list.js';

export interface Survey {
  /** A header, then the objects as a snapshot holds them. */
  readonly snapshot: readonly KubeObject[];
  /** Resources that could not be listed. */
  readonly forbidden: readonly string[];
}

export interface Surveyor {
  readonly onProgress: (resource: string, count: number) => void;
  /** Sees each object whole, before it is reduced. It sees one again if a list has to start over. */
  readonly onObject?: (object: KubeObject) => void;
}

const ATTEMPTS = 4;

/** What the state keeps of an object, and what it takes to judge an update of it. */
function forSnapshot(object: KubeObject, { trim }: Config): KubeObject | undefined {
  const trimmed = trim(object);
  const workload = readWorkload(object);
  if (workload && authorshipOf(object) === 'direct')
    return stubOf(object, overlay(trimWorkload(workload, false), trimmed));
  if (workload) return trimmed;
  const nodeSettings = saveSettings(object);
  if (!nodeSettings) return trimmed;
  const { apiVersion, kind, name, namespace } = { ...object, ...identityOf(object) };
  return { apiVersion, kind, metadata: { name, namespace }, ...trimmed, landfall: { nodeSettings } };
}

async function listPatiently(client: ApiClient, kind: Kind, config: Config, surveyor: Surveyor): Promise<KubeObject[]> {
  for (let attempt = 1; ; attempt++) {
    const kept = new Map<string, KubeObject>();
    let count = 0;
    try {
      await list(client, kind, (object) => {
        const reduced = forSnapshot(object, config);
        if (reduced) kept.set(identityOf(object).key, reduced);
        surveyor.onObject?.(object);
        surveyor.onProgress(resourceNameOf(kind), ++count);
      });
      return [...kept.values()];
    } catch (error) {
      if (!(error instanceof ApiError) || attempt === ATTEMPTS || ![410, 429, 503].includes(error.status)) throw error;
      await sleep(Math.min(error.retryAfterMs ?? 1000, 10_000));
    }
  }
}

export async function survey(client: ApiClient, config: Config, surveyor: Surveyor): Promise<Survey> {
  const lists: KubeObject[][] = [];
  const listed: string[] = [];
  const forbidden: string[] = [];
  // A policy may judge Secrets as they arrive, but they are never listed.
  const kinds = distinctKinds([...kindsRead(config.policies), ...kindsJudged(config.policies)]).filter(
    (kind) => kindIdOf(kind) !== 'Secret',
  );
  for (const kind of kinds) {
    try {
      surveyor.onProgress(resourceNameOf(kind), 0);
      lists.push(await listPatiently(client, kind, config, surveyor));
      listed.push(kindIdOf(kind));
    } catch (error) {
      if (statusOf(error) !== 403)
        throw new InputError(`cannot list ${resourceNameOf(kind)} at ${client.server}: ${causeOf(error)}`);
      forbidden.push(resourceNameOf(kind));
    }
  }
  if (listed.length === 0 && forbidden.length > 0)
    throw new InputError(`not allowed to list anything at ${client.server}`);
  return { snapshot: [snapshotHeader(listed), ...lists.flat()], forbidden };
}
