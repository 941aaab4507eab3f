/** `--render`: the objects that a repository deploys, as the real tools would give them. */
import path from 'node:path';
import { InputError } from '../../io/read.js';
import { formatRef, identityOf, isKubeObject, kindIdOf, metadataOf, type KubeObject } from '../../kube/object.js';
import { asFields, withValue } from '../../text/value.js';
import { DEPLOYERS, deployersIn } from '../deployers.js';
import { entryOf, isToolConfig, writtenInputs } from '../files/entries.js';
import { problemsOf, type Scan } from '../files/scan.js';
import { planChart, type PlainChart } from '../helm/plain.js';
import type { Input, Inputs, ReadOptions, Skip } from '../input.js';
import { Checkout } from './checkout.js';
import { NotExamined, type Deployer } from './deployer.js';
import { Locator } from './provenance.js';
import type { Placed } from './rendering.js';
import { realPath } from './repository.js';
import { Runner } from './runner.js';
import { Tree } from './tree.js';

const NOT_APPLIED = 'nothing that was rendered applies it; name its file or folder to check it by itself';

function withMarks(object: KubeObject, { rendering }: Placed): KubeObject {
  const marks = Object.entries(rendering.ownership?.marks(object) ?? {});
  const fields = marks.map(
    ([field, added]) => [field, { ...asFields(metadataOf(object)[field]), ...asFields(added) }] as const,
  );
  return withValue(object, ['metadata'], { ...metadataOf(object), ...Object.fromEntries(fields) }) as KubeObject;
}

/** The releases of the settings, and the chart that `--values` and `--release-name` are for. */
function namedCharts(
  { charts }: Scan,
  { releases = [], values = [], releaseName, namespace }: ReadOptions,
): PlainChart[] {
  const named = releases.map((each) => ({
    ...each,
    folder: realPath(each.chart),
    namespace: each.namespace ?? namespace,
  }));
  if (values.length === 0 && releaseName === undefined) return named;
  const [chart, other] = charts.keys();
  if (chart === undefined || other !== undefined)
    throw new InputError(`--values and --release-name are for one chart, and the paths hold ${charts.size}`);
  return [...named, { folder: realPath(chart), name: releaseName, namespace, values }];
}

export async function render(scan: Scan, options: ReadOptions): Promise<Inputs> {
  const { files, kustomizations } = scan;
  const deployers = new Map<string, Deployer>();
  for (const [kindId, load] of DEPLOYERS) deployers.set(kindId, await load());
  const written = files.flatMap((file) => deployersIn(file).map((object) => ({ file: file.file, object })));
  const declared = written.flatMap(({ object }) => {
    const { folders, charts } = deployers.get(kindIdOf(object)) ?? {};
    return [...(folders?.(object) ?? []), ...(charts?.(object) ?? [])];
  });
  const named = namedCharts(scan, options);
  const paths = [...scan.paths, ...(options.releases ?? []).map(({ chart }) => chart)];
  const checkout = new Checkout(paths, declared, options.gitSources ?? [], options.root);
  const locator = new Locator(checkout);
  const runner = new Runner(checkout, locator, options);
  const tree = new Tree(scan, deployers, checkout, runner, options.namespace);
  const renderChart = (chart: PlainChart): Promise<Placed[]> => {
    const file = path.join(chart.folder, 'Chart.yaml');
    return runner.run({
      plan: planChart(chart),
      file: checkout.display(file),
      cluster: tree.clusterOf(file),
      consulted: [],
    });
  };

  const { applied, unapplied, manifests } = await tree.render((await Promise.all(named.map(renderChart))).flat());
  const unused = [...scan.charts.keys()]
    .map(realPath)
    .filter((folder) => !runner.used.has(path.join(folder, 'Chart.yaml')));
  const { namespace } = options;
  const guessed = (
    await Promise.all(unused.map((folder) => renderChart({ folder, name: undefined, namespace, values: [] })))
  ).flat();
  for (const [objects, reason] of [
    [unapplied, NOT_APPLIED],
    [guessed, 'it comes from a chart with no known release; give --release-name, or a release in the settings'],
  ] as const) {
    for (const each of objects) if (deployers.has(kindIdOf(each.object))) runner.report(new NotExamined(reason), each);
  }

  const toInputs = (objects: readonly Placed[], partial: boolean): Input[] =>
    objects
      .filter(({ object }) => !isToolConfig(object))
      .map((placed) => {
        const { object, rendering, doubt } = placed;
        return {
          ...entryOf(rendering.file, withMarks(options.scope(object, rendering.namespace), placed)),
          partial,
          doubt,
          cluster: rendering.cluster,
          locate: (fieldPath, innerLine) => locator.locate(placed, fieldPath, innerLine),
        };
      });
  // Kubelet settings that are no API object are judged even if a rendering read their file.
  const asWritten = files.flatMap((file) => {
    const role = manifests.get(file);
    if (
      role === undefined &&
      file.contents.documents.every(({ value }) => isKubeObject(value)) &&
      !file.contents.isText
    )
      return [];
    const cluster = tree.clusterOf(realPath(file.file));
    return writtenInputs(file, kustomizations, options).flatMap((input) => {
      if (!isKubeObject(input.source.value)) return kustomizations.patches.has(file.file) ? [] : { ...input, cluster };
      return role === undefined ? [] : { ...input, cluster, partial: role === 'unapplied' };
    });
  });
  const unreached = written
    .filter(({ file }) => !runner.rendered.has(realPath(file)) && !kustomizations.patches.has(file))
    .map(({ file, object }): Skip => ({ file, object: formatRef(identityOf(object)), reason: NOT_APPLIED }));
  const problems = problemsOf([...manifests.keys()], kustomizations);
  const isDeployed = written.length > 0 || named.length > 0 || applied.some(({ rendering }) => rendering.deployer);
  const byFile = <T extends { readonly file: string }>(list: T[]): T[] =>
    list.sort((a, b) => a.file.localeCompare(b.file, 'en'));
  return {
    inputs: [...asWritten, ...toInputs(applied, false), ...toInputs(unapplied, true), ...toInputs(guessed, isDeployed)],
    skipped: byFile([...runner.skipped, ...unreached, ...problems.skipped]),
    errors: byFile([...runner.errors, ...problems.errors]),
    releases: runner.releases,
  };
}
