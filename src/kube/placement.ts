/** What a pod spec says about the nodes that the pod may run on. The filters in `scheduling/` apply it to nodes. */
import { hasPlaceholder } from '../text/unknown.js';
import { asFields, asList, asString, asStringMap, at, type Fields } from '../text/value.js';
import { CORDON, HOSTNAME, NAME, NOT_READY, UNREACHABLE } from './nodes.js';
import { equals, readExpressions, readLabels, type Term } from './selector.js';

export interface Toleration {
  readonly key?: string | undefined;
  /** Undefined tolerates any value. */
  readonly value?: string | undefined;
  readonly effect?: string | undefined;
}

export interface Placement {
  /** A node must match one of these. */
  readonly terms: readonly Term[];
  readonly tolerations: readonly Toleration[];
  /** `nodeName` is set, so the pod goes straight to the kubelet. */
  readonly bypassesScheduler: boolean;
}

const NO_NETWORK = 'node.kubernetes.io/network-unavailable';

const tolerating = (effect: string, ...keys: string[]): Toleration[] => keys.map((key) => ({ key, effect }));
const PRESSURE = ['disk', 'memory', 'pid'].map((name) => `node.kubernetes.io/${name}-pressure`);

/** What the API server and the DaemonSet controller add to each pod. */
const POD_TOLERATIONS = tolerating('NoExecute', NOT_READY, UNREACHABLE);
const DAEMON_TOLERATIONS = [...POD_TOLERATIONS, ...tolerating('NoSchedule', CORDON, ...PRESSURE)];
const HOST_DAEMON_TOLERATIONS = [...DAEMON_TOLERATIONS, ...tolerating('NoSchedule', NO_NETWORK)];

function readToleration(value: unknown): Toleration {
  const fields = asStringMap(value);
  const isEqual = (asString(fields.get('operator')) ?? 'Equal') === 'Equal';
  return {
    key: asString(fields.get('key')),
    value: isEqual ? (fields.get('value') ?? '') : undefined,
    effect: asString(fields.get('effect')),
  };
}

const REQUIRED_AFFINITY = ['affinity', 'nodeAffinity', 'requiredDuringSchedulingIgnoredDuringExecution'];

export function readNodeSelectorTerm(term: unknown): Term {
  const { matchExpressions, matchFields } = asFields(term);
  return [
    ...readExpressions(matchExpressions),
    ...readExpressions(matchFields).map((each) => ({ ...each, key: NAME })),
  ];
}

export function readPlacement(spec: Fields, isDaemon: boolean): Placement {
  const nodeName = asString(spec.nodeName);
  const always = readLabels(spec.nodeSelector);
  if (nodeName !== undefined) always.push(equals(NAME, nodeName));
  const required = at(spec, REQUIRED_AFFINITY);
  // Affinity terms are alternatives, and an empty one matches nothing.
  const terms =
    required == null
      ? [always]
      : asList(asFields(required).nodeSelectorTerms)
          .map(readNodeSelectorTerm)
          .filter((term) => term.length > 0)
          .map((term) => [...always, ...term]);

  const implied = !isDaemon
    ? POD_TOLERATIONS
    : spec.hostNetwork === true
      ? HOST_DAEMON_TOLERATIONS
      : DAEMON_TOLERATIONS;
  const tolerations =
    spec.tolerations == null ? implied : [...asList(spec.tolerations).map(readToleration), ...implied];
  return { terms, tolerations, bypassesScheduler: nodeName !== undefined };
}

/** The same placement, confined to nodes that also match the term. */
export function narrow(placement: Placement, also: Term): Placement {
  return { ...placement, terms: placement.terms.map((term) => [...also, ...term]) };
}

/** The label values that every node of the placement has. */
export function fixedLabels({ terms }: Placement): Map<string, string> {
  const fixedBy = (term: Term): [string, string][] =>
    term
      .filter((each) => each.operator === 'In' && each.values.length === 1)
      .map((each) => [each.key, each.values.join()]);
  const [first = [], ...others] = terms.map(fixedBy);
  return new Map(first.filter(([key, value]) => others.every((fixed) => new Map(fixed).get(key) === value)));
}

/** The one node that the manifest names, by `nodeName`, `matchFields` or the hostname label. */
export function pinOf(placement: Placement): string | undefined {
  const fixed = fixedLabels(placement);
  const pin = fixed.get(NAME) ?? fixed.get(HOSTNAME);
  return pin === undefined || hasPlaceholder(pin) ? undefined : pin;
}

/** Equal for placements that select the same nodes in any fleet, however they are spelled. */
export function signatureOf({ terms }: Placement): string {
  const sorted = (parts: readonly string[]): string => JSON.stringify([...new Set(parts)].sort());
  return sorted(terms.map((term) => sorted(term.map(({ key, operator, values }) => key + operator + sorted(values)))));
}
