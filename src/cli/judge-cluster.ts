/** Judges the inputs of one cluster, and finds the place of each finding. */
import type { Ruling } from '../engine/evaluate.js';
import { judgeSet } from '../engine/judge-set.js';
import type { Judged, Place } from '../report/report.js';
import type { Config } from '../settings/config.js';
import type { Input, WholeRelease } from '../sources/input.js';
import type { Outcome } from '../sources/render/assumptions.js';
import type { State } from '../state/snapshot.js';
import type { Source } from '../text/source.js';

export async function judgeCluster(
  inputs: readonly Input[],
  releases: readonly WholeRelease[],
  state: State,
  { policies, settings }: Config,
  now: Date,
): Promise<Judged[]> {
  const change =
    releases.length > 0
      ? (await import('../sources/render/pruning.js')).changeOf(inputs, releases, state.originals)
      : {};
  const judge = (entries: readonly Input[]): Outcome[] => judgeSet(entries, state, { policies, settings, now }, change);
  const outcomes = inputs.some(({ assumption }) => assumption)
    ? (await import('../sources/render/assumptions.js')).judgeWithAssumptions(inputs, state.originals.values(), judge)
    : judge(inputs);

  const bySource = new Map<Source | undefined, Input>(inputs.map((input) => [input.source, input]));
  const places = new Map<Ruling, Place>();
  await Promise.all(
    outcomes.flatMap(({ entry, verdict }) =>
      [...verdict.findings, ...verdict.audited, ...verdict.exempted].map(async (ruling) => {
        const { object, locate } = bySource.get(ruling.source) ?? entry;
        places.set(ruling, { object, ...(await locate(ruling.path, ruling.innerLine)) });
      }),
    ),
  );
  const placeOf: Judged['placeOf'] = (ruling, object) => places.get(ruling) ?? { object };
  return outcomes.map(({ entry, verdict }) => ({ object: entry.object, file: entry.source.file, verdict, placeOf }));
}
