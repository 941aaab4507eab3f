import { RBAC_KINDS, type Kind } from '../kube/kinds.js';
import type { Nodes } from '../kube/nodes.js';
import { keyOf, kindIdOf, type KubeObject } from '../kube/object.js';
import { Ledger } from '../scheduling/host-ports/ledger.js';
import type { Claimant } from '../scheduling/host-ports/port-index.js';
import { builtInRoles } from '../kube/rbac/built-in-roles.js';
import { Rbac } from '../kube/rbac/rbac.js';
import type { Agent } from '../subjects/runk-agent/agent.js';
import type { RunkConfig } from '../subjects/runk-agent/config.js';
import { Store } from './store.js';

/**
 * How far a kind in the store can be trusted. `complete`: it was listed from the cluster, so what is missing does not
 * exist. `given`: it is what somebody put in a file. `unknown`: it is unsynced, stale or forbidden, and is not used.
 */
export type Knowledge = (kindId: string) => 'complete' | 'given' | 'unknown';

export interface Layers {
  readonly stored: Store;
  readonly knowledge: Knowledge;
  /** Objects on their way in. Each replaces the stored object of its identity. */
  readonly incoming?: Store | undefined;
  /** Whose objects are being judged, each in its turn. With neither, the judged object comes after all others. */
  readonly judging?: 'stored' | 'incoming';
  /** Whether an incoming workload is meant for another cluster than the judged object, as in another overlay. */
  readonly isElsewhere?: (key: string) => boolean;
}

/** Sorts after the turn of every stored or incoming workload. */
const LAST = '~~';

/** What policies can ask about the cluster. It tells what is absent from what is not known. */
export class Cluster {
  readonly ledger: Ledger;
  readonly #layers: Layers;

  constructor(layers: Layers = { stored: new Store(), knowledge: () => 'unknown' }) {
    this.#layers = layers;
    this.ledger = new Ledger(layers.stored.ports, layers.incoming?.ports, (kindId) => this.#knows(kindId));
  }

  #knows(kindId: string): boolean {
    return this.#layers.knowledge(kindId) !== 'unknown';
  }

  knows(kind: Kind): boolean {
    return this.#knows(kindIdOf(kind));
  }

  isComplete(kindId: string): boolean {
    return this.#layers.knowledge(kindId) === 'complete';
  }

  /** The incoming objects were admitted a moment ago, and may yet fail to be stored. */
  get incomingIsTentative(): boolean {
    return this.#layers.judging !== 'incoming';
  }

  /** The cluster without the set of objects that is being judged, which is where an old object is judged. */
  get before(): Cluster {
    const { stored, knowledge, judging } = this.#layers;
    return judging === 'incoming' ? new Cluster({ stored, knowledge }) : this;
  }

  /** The whole fleet, or undefined when it is not known. */
  get nodes(): Nodes | undefined {
    return this.#knows('Node') ? this.#layers.stored.nodes : undefined;
  }

  /** Undefined unless all four RBAC kinds are known. */
  get rbac(): Rbac | undefined {
    if (!RBAC_KINDS.every((kind) => this.knows(kind))) return undefined;
    const { stored, incoming } = this.#layers;
    const builtIn = this.isComplete('ClusterRole.rbac.authorization.k8s.io') ? undefined : builtInRoles();
    return new Rbac([incoming?.rbac, stored.rbac, builtIn].filter((layer) => layer !== undefined));
  }

  /** Trimmed objects of a kind that the policy `reads`, or undefined when the kind is not known. */
  objects(kind: Kind): KubeObject[] | undefined {
    if (!this.knows(kind)) return undefined;
    const { stored, incoming } = this.#layers;
    const kindId = kindIdOf(kind);
    return [...new Map([...stored.ofKind(kindId), ...(incoming?.ofKind(kindId) ?? [])]).values()];
  }

  object(kind: Kind, namespace: string | undefined, name: string): KubeObject | undefined {
    const { stored, incoming } = this.#layers;
    const kindId = kindIdOf(kind);
    const key = keyOf(kindId, namespace, name);
    return incoming?.get(kindId, key) ?? (this.#knows(kindId) ? stored.get(kindId, key) : undefined);
  }

  /** Whether the claimant asked for its ports before the workload with this key did. */
  cameFirst(claimant: Claimant, key: string): boolean {
    const { judging, isElsewhere } = this.#layers;
    const turn = (judging && this.#layers[judging]?.ports.claimants.get(key)?.turn) ?? LAST;
    return claimant.turn < turn && !isElsewhere?.(claimant.key);
  }

  agents(): Agent[] {
    const { stored, incoming } = this.#layers;
    const isCurrent = ({ workload: { kindId, key } }: Agent): boolean =>
      this.#knows(kindId) && !incoming?.get(kindId, key);
    return [...[...stored.agents.values()].flat().filter(isCurrent), ...[...(incoming?.agents.values() ?? [])].flat()];
  }

  /** The runk configs in the ConfigMap or Secret with this key. */
  runkConfigs(key: string): readonly RunkConfig[] {
    const { stored, incoming } = this.#layers;
    return incoming?.runkConfigs.get(key) ?? (this.#knows('ConfigMap') ? stored.runkConfigs.get(key) : undefined) ?? [];
  }
}
