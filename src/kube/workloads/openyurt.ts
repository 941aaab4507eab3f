/** OpenYurt's YurtAppSet and YurtAppDaemon: a copy for each node pool. */
import type { Shape } from '../../text/shape.js';
import type { Path } from '../../text/source.js';
import { asFields, asList, asString, asStrings, at, isFields, withValue, type Fields } from '../../text/value.js';
import { narrow, readNodeSelectorTerm } from '../placement.js';
import { readLabelSelector } from '../selector.js';
import { deployment, replicated, SPEC_SHAPE, type WorkloadReader } from './built-in.js';
import { applyTweaks, movesPods, trimPatch } from './openyurt-tweaks.js';
import { copyFor, unplaced, type PodSet } from './pod-set.js';

const POOL_LABEL = 'apps.openyurt.io/nodepool';
const TOLERATIONS = ['spec', 'template', 'spec', 'tolerations'];

/** Reads the template, or a changed copy of it. */
type Read = (template: Fields) => PodSet[];

/** v1alpha1: each pool brings its own node selector term, tolerations and replicas. */
function topologyPool(pool: Fields, template: Fields, read: Read): PodSet[] {
  const tolerations = [...asList(at(template, TOLERATIONS)), ...asList(pool.tolerations)];
  const copy = withValue(withValue(template, TOLERATIONS, tolerations), ['spec', 'replicas'], pool.replicas ?? 0);
  return read(copy).map((podSet) => ({
    ...podSet,
    id: asString(pool.name) ?? '',
    placement:
      podSet.placement && !movesPods(pool.patch)
        ? narrow(podSet.placement, readNodeSelectorTerm(pool.nodeSelectorTerm))
        : undefined,
  }));
}

/** v1beta1 and YurtAppDaemon: pools by name, and pools by selector. */
function nodePools(spec: Fields, template: Fields, read: Read): PodSet[] {
  const tweaks = asList(asFields(spec.workload).workloadTweaks).map(asFields);
  const changesPods = (tweak: Fields): boolean => applyTweaks(template, asFields(tweak.tweaks)) !== template;
  if (tweaks.some((tweak) => tweak.nodepoolSelector != null && changesPods(tweak))) return [];

  const named = [...new Set(asStrings(spec.pools))];
  const podSets = named.flatMap((pool) => {
    const tweaked = tweaks
      .filter((tweak) => asList(tweak.pools).includes(pool))
      .reduce<Fields | undefined>((result, tweak) => result && applyTweaks(result, asFields(tweak.tweaks)), template);
    return (tweaked ? read(tweaked) : read(template).map(unplaced)).map((podSet) => copyFor(podSet, POOL_LABEL, pool));
  });
  if (spec.nodepoolSelector == null) return podSets;

  const except = [...named, ...tweaks.filter(changesPods).flatMap((tweak) => asStrings(tweak.pools))];
  const copies = { label: POOL_LABEL, except, nodePools: readLabelSelector(spec.nodepoolSelector) };
  return [...podSets, ...read(template).map((podSet) => ({ ...podSet, copies }))];
}

function podSetsAt(object: Fields, path: Path, readSpec: typeof deployment): PodSet[] {
  const template = at(object, path);
  if (!isFields(template)) return [];
  const spec = asFields(object.spec);
  // The template as written is what an update is compared by.
  const written = asFields(at(template, ['spec', 'template']));
  const read: Read = (copy) =>
    readSpec(asFields(copy.spec), [...path, 'spec']).map((podSet) => ({ ...podSet, template: written }));
  const podSets = [
    ...asList(asFields(spec.topology).pools).flatMap((pool) => topologyPool(asFields(pool), template, read)),
    ...nodePools(spec, template, read),
  ];
  return podSets.length > 0 ? podSets : read(template).map(unplaced);
}

const TEMPLATES: Shape = { deploymentTemplate: { spec: SPEC_SHAPE }, statefulSetTemplate: { spec: SPEC_SHAPE } };

export const yurtApp: WorkloadReader = {
  read: (object) =>
    [
      ['spec', 'workload', 'workloadTemplate'],
      ['spec', 'workloadTemplate'],
    ].flatMap((base) => [
      ...podSetsAt(object, [...base, 'deploymentTemplate'], deployment),
      ...podSetsAt(object, [...base, 'statefulSetTemplate'], replicated),
    ]),
  shape: {
    spec: {
      pools: true,
      nodepoolSelector: true,
      workloadTemplate: TEMPLATES,
      workload: {
        workloadTemplate: TEMPLATES,
        workloadTweaks: { pools: true, nodepoolSelector: true, tweaks: { replicas: true, patches: trimPatch } },
      },
      topology: {
        pools: {
          name: true,
          nodeSelectorTerm: true,
          tolerations: true,
          replicas: true,
          // A patch may hold secrets, so only the fact that it moves pods is kept.
          patch: (patch) => (movesPods(patch) ? { spec: { replicas: null } } : undefined),
        },
      },
    },
  },
};
