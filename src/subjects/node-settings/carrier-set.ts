import type { Source } from '../../text/source.js';
import { buildsOf, KUBELET_VERSION_PATH, nodeFactsOf, type NodeFacts } from './fleet.js';
import { hostPlans } from './host.js';
import { settingsOf, type NodeSettings, type Surroundings } from './node-settings.js';
import { Cursor } from './origin.js';
import { withRole } from './parts.js';
import { declaredVersion, type Plan } from './plan.js';
import { read, type Reading } from './reading.js';
import { runtimeConfigs, type RuntimeConfigs } from './runtimes.js';

/** Front ends ask `isCarrier` and then build a set, and embedded content should be decoded once. */
const readings = new WeakMap<Source, Reading>();

function readOnce(source: Source): Reading | undefined {
  const reading = readings.get(source) ?? read(source);
  if (reading) readings.set(source, reading);
  return reading;
}

/** Whether the source says something about a kubelet or a runtime. */
export function isCarrier(source: Source): boolean {
  return nodeFactsOf(source.value) !== undefined || readOnce(source) !== undefined;
}

/** The nodes that take more than one source to describe, by the source that each is anchored at. */
function jointPlans(all: readonly Reading[]): Map<Source, Plan[]> {
  const members = all.flatMap((reading) => reading.members);
  const families = [...new Set(members.map(({ together }) => together))].flatMap((together) =>
    together(members.filter((member) => member.together === together).map(({ document }) => document)),
  );
  const anchored = new Map<Source, Plan[]>();
  for (const plan of [...hostPlans(all.flatMap(({ parts }) => parts)), ...families]) {
    const plans = anchored.get(plan.origin.source) ?? [];
    plans.push(plan);
    anchored.set(plan.origin.source, plans);
  }
  return anchored;
}

const NOWHERE: Surroundings = { runtimes: runtimeConfigs([]), builds: () => [] };

export interface NodeSettingsOptions {
  /** The cluster's known Nodes. */
  readonly nodes: () => Iterable<NodeFacts>;
  /** Answer as if this were the source's value. */
  readonly replacement?: unknown;
}

/** The sources of one set, which describe one cluster. */
export class CarrierSet {
  private readonly readings = new Map<Source, Reading>();
  private readonly nodes = new Map<string, NodeFacts>();
  private readonly runtimes: RuntimeConfigs;
  private joint: Map<Source, Plan[]> | undefined;

  constructor(sources: readonly Source[]) {
    for (const source of sources) {
      const node = nodeFactsOf(source.value);
      if (node && (node.kubeletVersion || node.runtimeVersion)) this.nodes.set(node.name, node);
      const reading = readOnce(source);
      if (reading) this.readings.set(source, reading);
    }
    this.runtimes = runtimeConfigs([...this.readings.values()].flatMap(({ parts }) => withRole(parts, 'runtime')));
  }

  /** The nodes anchored at a source. Asking for every source gives each node once. */
  nodeSettings(source: Source, { nodes, replacement }: NodeSettingsOptions): NodeSettings[] {
    const value = replacement ?? source.value;
    const blank = { origin: { source, path: [] }, layers: [] };
    const node = nodeFactsOf(value);
    if (node) {
      const version = declaredVersion(Cursor.of(source, value).at(...KUBELET_VERSION_PATH));
      return [{ ...settingsOf({ ...blank, version }, NOWHERE), nodeName: node.name }];
    }
    const reading = replacement == null ? this.readings.get(source) : read(source, replacement);
    if (!reading) return [];

    const surroundings: Surroundings = {
      runtimes: this.runtimes,
      // An object that describes another cluster learns nothing from the Nodes of the one that stores it.
      builds: (fleet) => buildsOf(this.fleet(fleet === 'elsewhere' ? [] : nodes()), fleet === 'edge'),
    };
    const plans = [...reading.plans, ...this.jointPlansAt(source, reading)];
    const { unchecked } = reading;
    return [
      ...plans.map((plan) => settingsOf(plan, surroundings)),
      ...(unchecked ? [{ ...settingsOf(blank, NOWHERE), unchecked }] : []),
    ];
  }

  private jointPlansAt(source: Source, reading: Reading): Plan[] {
    if (reading.parts.length + reading.members.length === 0) return [];
    const joint =
      reading === this.readings.get(source)
        ? (this.joint ??= jointPlans([...this.readings.values()]))
        : jointPlans([...new Map(this.readings).set(source, reading).values()]);
    return joint.get(source) ?? [];
  }

  /** A Node among the sources is an update of the known Node of that name. */
  private *fleet(known: Iterable<NodeFacts>): Iterable<NodeFacts> {
    yield* this.nodes.values();
    for (const node of known) if (!this.nodes.has(node.name)) yield node;
  }
}
