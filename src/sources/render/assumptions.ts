/** A guess grounds no denial. This judges inputs of which some were rendered from a guess, or with unknown values. */
import type { Ruling } from '../../engine/evaluate.js';
import type { KubeObject } from '../../kube/object.js';
import { MultiMap } from '../../text/multi-map.js';
import { mayBeSameWorkload, portsOf } from '../helm/same-chart.js';
import type { Input, Outcome } from '../input.js';
import { judgeOverlays } from './overlays.js';

const hasGuessedName = ({ assumption }: Input): boolean =>
  assumption === 'release-name' || assumption === 'default-values';

/**
 * A workload with a made-up name may be one that we already have under its real name. It would then clash with itself
 * over a port, so it is checked only for what it proves alone.
 */
function withoutDoubles(inputs: readonly Input[], stored: Iterable<KubeObject>): Input[] {
  const holders = new MultiMap<unknown, { object: KubeObject; chart?: string }>();
  const hold = (object: KubeObject, chart?: string): void => {
    for (const port of portsOf(object)) holders.add(port, { object, chart });
  };
  for (const object of stored) hold(object);
  for (const input of inputs) if (!input.partial && !hasGuessedName(input)) hold(input.object);
  return inputs.map((input) => {
    if (input.partial || !hasGuessedName(input)) return input;
    const { object, source } = input;
    const rivals = portsOf(object).flatMap((port) => [...holders.get(port)]);
    if (rivals.some((rival) => rival.chart !== source.file && mayBeSameWorkload(object, rival.object)))
      return { ...input, partial: true };
    hold(object, source.file);
    return input;
  });
}

/** A denial stands only if it also follows once the inputs with guessed or unknown values are no rivals to anything. */
export function judgeWithAssumptions(
  given: readonly Input[],
  stored: Iterable<KubeObject>,
  judge: (inputs: readonly Input[]) => Outcome[],
): Outcome[] {
  const inputs = withoutDoubles(given, stored);
  const outcomes = judgeOverlays(inputs, judge);
  if (!inputs.some(({ assumption }) => assumption)) return outcomes;
  if (!outcomes.some(({ verdict }) => verdict.findings.some(({ severity }) => severity === 'deny'))) return outcomes;

  const lacksValues = ({ assumption }: Input): boolean =>
    assumption === 'default-values' || assumption === 'unknown-values';
  const idOf = ({ policy, key }: Ruling): string => `${policy} ${key}`;
  const certain = new MultiMap<Input['source'], string>();
  for (const { entry, verdict } of judge(
    inputs.map((input) => (lacksValues(input) ? { ...input, partial: true } : input)),
  )) {
    if (entry.assumption === 'unknown-values') continue;
    for (const ruling of verdict.findings) if (ruling.severity === 'deny') certain.add(entry.source, idOf(ruling));
  }
  return outcomes.map(({ entry, verdict }) => {
    const findings = verdict.findings.map((ruling): Ruling => {
      if (ruling.severity !== 'deny' || certain.get(entry.source).has(idOf(ruling))) return ruling;
      return {
        ...ruling,
        severity: 'warn',
        message: `${ruling.message} (this rests on chart values that are not known)`,
      };
    });
    return { entry, verdict: { ...verdict, findings } };
  });
}
