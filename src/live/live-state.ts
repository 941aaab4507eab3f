/** The cluster state, fed by one reflector for each kind that the policies read. */
import type { Knowledge } from '../state/cluster.js';
import { distinctKinds, type Kind } from '../kube/kinds.js';
import { identityOf, kindIdOf, metadataOf } from '../kube/object.js';
import { Resource } from '../state/resource.js';
import { Store } from '../state/store.js';
import type { Trim } from '../state/trim.js';
import type { ApiClient } from './client.js';
import { Reflector, TIMING, type Log, type Sink, type Timing } from './reflector.js';

export class LiveState {
  readonly stored = new Store();
  readonly reflectors: ReadonlyMap<string, Reflector>;
  /** Called for each object that the API server shows to be stored. */
  onSeen: (key: string, resourceVersion: unknown) => void = () => undefined;

  constructor(client: ApiClient, kinds: readonly Kind[], trim: Trim, log: Log, timing: Timing = TIMING) {
    this.reflectors = new Map(
      distinctKinds(kinds).map((kind) => [
        kindIdOf(kind),
        new Reflector(client, kind, this.#sink(kindIdOf(kind), trim), log, timing),
      ]),
    );
  }

  readonly knowledge: Knowledge = (kindId) => (this.reflectors.get(kindId)?.isCurrent ? 'complete' : 'unknown');

  /**
   * Every kind has been listed, or has proved absent or forbidden. This never turns false again: taking all replicas
   * out of service when the API server falters would stop the checks that need no state, too.
   * Nor is a kind waited for that keeps failing while others are read, such as a CRD whose conversion webhook is down.
   */
  get hasSynced(): boolean {
    const awaited = [...this.reflectors.values()].filter(({ hasSynced }) => !hasSynced);
    const reachesCluster = awaited.length < this.reflectors.size;
    return awaited.every(({ keepsFailing }) => keepsFailing && reachesCluster);
  }

  start(): void {
    for (const reflector of this.reflectors.values()) void reflector.run();
  }

  stop(): void {
    for (const reflector of this.reflectors.values()) reflector.stop();
  }

  #sink(kindId: string, trim: Trim): Sink {
    const { stored } = this;
    let unlisted: Set<string> | undefined;
    const remove = (key: string): void => stored.delete({ kindId, key });
    return {
      put: (object) => {
        const resource = new Resource(object);
        const { key } = resource.identity;
        const trimmed = trim(resource);
        unlisted?.delete(key);
        if (!trimmed) remove(key);
        // Most events change a status, which is not kept.
        else if (JSON.stringify(trimmed.object) !== JSON.stringify(stored.get(resource.identity))) stored.put(trimmed);
        this.onSeen(key, metadataOf(object).resourceVersion);
      },
      delete: (object) => {
        const { key } = identityOf(object);
        remove(key);
        this.onSeen(key, metadataOf(object).resourceVersion);
      },
      replace() {
        unlisted = new Set(stored.ofKind(kindId).keys());
        return () => {
          unlisted?.forEach(remove);
          unlisted = undefined;
        };
      },
    };
  }
}
