/** Adds requests, anti-affinity and spread to the port scenarios, and takes the ports out of some. */
import { HOSTNAME } from '../../support/manifests.js';
import { random } from '../../support/random.js';
import { scenario } from './port-scenarios.js';

export const podSpecOf = (object) => object.spec.template?.spec ?? object.spec;
const containersOf = (spec) => [...spec.containers, ...(spec.initContainers ?? [])];

export function constrainedScenario(seed: number) {
  // Through JSON, so that the two versions of an update share no object.
  const base = JSON.parse(JSON.stringify(scenario(seed)));
  const { int, chance, pick, some } = random(seed + 2 ** 30);
  const mix = pick('ports', 'both', 'both', 'constraints', 'constraints');
  if (mix === 'ports') return { ...base, mix };

  for (const { metadata, status } of base.nodes) {
    const size = { pods: '110', cpu: pick('2', '4', '8'), memory: pick('4Gi', '16Gi') };
    status.capacity = status.allocatable = { ...size, ...(metadata.labels.gpu && { 'example.com/gpu': '1' }) };
    if (chance(0.8)) metadata.labels.rack = pick('r1', 'r2', 'r3', '');
  }

  const resources = () =>
    pick(
      { requests: { cpu: pick('100m', '500m', '1', '2', '3', '9') } },
      { requests: { cpu: pick('250m', '1'), memory: pick('256Mi', '1Gi', '6Gi') } },
      { limits: { memory: pick('512Mi', '3Gi', '20Gi') } },
      { requests: { cpu: '0' }, limits: { cpu: '16' } },
      { limits: { 'example.com/gpu': '1' } },
    );
  const rule = (app) => ({
    topologyKey: pick(HOSTNAME, HOSTNAME, 'zone', 'rack'),
    labelSelector: { matchLabels: { app: chance(0.93) ? app : 'nobody' } },
    ...(chance(0.2) && { matchLabelKeys: [pick('pod-template-hash', 'controller-revision-hash')] }),
  });
  const spread = (app) => ({
    ...rule(app),
    maxSkew: int(1, 2),
    whenUnsatisfiable: chance(0.9) ? 'DoNotSchedule' : 'ScheduleAnyway',
    nodeTaintsPolicy: pick(undefined, 'Honor'),
    nodeAffinityPolicy: chance(0.1) ? 'Ignore' : undefined,
  });
  function constraints(app) {
    const kinds = some(['requests', 'anti-affinity', 'spread'], app.startsWith('held') ? 0.15 : 0.45);
    const spreads = kinds.includes('spread') ? [spread(app)] : undefined;
    if (spreads?.[0].whenUnsatisfiable === 'DoNotSchedule' && chance(0.25)) spreads[0].minDomains = int(2, 4);
    return {
      resources: kinds.includes('requests') ? [resources(), chance(0.5) ? resources() : undefined] : [],
      rules: kinds.includes('anti-affinity') ? [rule(app), ...(chance(0.15) ? [rule(app)] : [])] : undefined,
      spreads,
    };
  }

  const chosen = new Map();
  for (const object of [...base.existing, ...base.changes]) {
    const { name } = object.metadata;
    // Most updates keep their constraints.
    if (!chosen.has(name) || chance(0.2)) chosen.set(name, constraints(name));
    const { resources, rules, spreads } = chosen.get(name);
    const spec = podSpecOf(object);
    containersOf(spec).forEach((container, index) => {
      // The stand-in kubelet would start a pod that is too big for the node that it names.
      if (!spec.nodeName) container.resources = resources[index];
      if (mix === 'constraints') container.ports = [];
    });
    if (rules)
      spec.affinity = { ...spec.affinity, podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: rules } };
    spec.topologySpreadConstraints = spreads;
  }
  return { ...base, mix };
}
