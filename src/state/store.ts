import { asString, at } from '../text/value.js';
import { Nodes } from '../kube/nodes.js';
import { identityOf, isTerminating, metadataOf, type KubeObject } from '../kube/object.js';
import { PortIndex } from '../scheduling/host-ports/port-index.js';
import { RBAC_GROUP } from '../kube/rbac/objects.js';
import { RbacIndex } from '../kube/rbac/rbac-index.js';
import type { Agent } from '../subjects/runk-agent/agent.js';
import { readRunkConfigs, type RunkConfig } from '../subjects/runk-agent/config.js';
import { agentsOf } from '../subjects/runk-agent/subject.js';
import { authorshipOf, claimsPorts, readWorkload, type Workload } from '../kube/workloads/workload.js';

/** Trimmed objects, indexed for the questions that policies ask. Files, snapshots and watches all fill one of these. */
export class Store {
  readonly nodes = new Nodes();
  readonly ports = new PortIndex();
  readonly rbac = new RbacIndex();
  readonly agents = new Map<string, readonly Agent[]>();
  readonly runkConfigs = new Map<string, readonly RunkConfig[]>();
  readonly #objects = new Map<string, Map<string, KubeObject>>();

  get(kindId: string, key: string): KubeObject | undefined {
    return this.#objects.get(kindId)?.get(key);
  }

  /** By key. */
  ofKind(kindId: string): ReadonlyMap<string, KubeObject> {
    return this.#objects.get(kindId) ?? new Map();
  }

  /** `turn` is given for an object that is not stored yet. A stored one has its place in the queue from its age. */
  put(object: KubeObject, turn?: string): void {
    const { kindId, key } = identityOf(object);
    this.delete(kindId, key);
    const objects = this.#objects.get(kindId) ?? new Map<string, KubeObject>();
    this.#objects.set(kindId, objects.set(key, object));

    if (kindId === 'Node') this.nodes.add(key, object);
    else if (kindId.endsWith(`.${RBAC_GROUP}`)) this.rbac.add(key, object);
    else if (kindId === 'ConfigMap' || kindId === 'Secret') this.runkConfigs.set(key, readRunkConfigs(object));
    else {
      const workload = isTerminating(object) ? undefined : readWorkload(object);
      if (workload) this.#addWorkload(workload, turn);
    }
  }

  delete(kindId: string, key: string): void {
    if (!this.#objects.get(kindId)?.delete(key)) return;
    for (const index of [this.nodes, this.ports, this.rbac, this.agents, this.runkConfigs]) index.delete(key);
  }

  #addWorkload(workload: Workload, turn: string | undefined): void {
    const { object, key, podSets } = workload;
    const agents = authorshipOf(object) === 'covered' ? [] : agentsOf(workload);
    if (agents.length > 0) this.agents.set(key, agents);

    // An incoming version with no claims is kept too: it says that the stored version's ports are being given up.
    if (turn !== undefined) return this.ports.addClaimant({ ...workload, turn });
    if (!claimsPorts(workload)) return;
    const [podSet] = podSets;
    const isRunning = at(object, ['status', 'phase']) === 'Running';
    // A CronJob runs only now and then, so it queues behind the workloads that always do.
    const queue = isRunning ? 0 : podSet?.mode === 'cron' ? 2 : 1;
    const claimant = { ...workload, turn: `${queue}${asString(metadataOf(object).creationTimestamp) ?? ''}${key}` };
    const node = workload.kindId === 'Pod' ? asString(podSet?.spec.nodeName) : undefined;
    if (!podSet || node === undefined) this.ports.addClaimant(claimant);
    else if (podSet.replicas > 0) this.ports.addHolder(claimant, podSet, node);
  }
}
