import { chart, fluxKustomization, helmRelease, PATH } from '../support/gitops.js';
import { CLI } from '../support/landfall.js';
import { must, scratch } from '../support/process.js';
import { tool } from '../support/tools.js';
import { elapsedMs, interleave } from './measure.js';
import { ratio } from './table.js';

/** One Flux Kustomization of this many HelmReleases, each with a name and values of its own. */
function repository(count) {
  const releases = Array.from({ length: count }, (_, index) => [
    [`apps/${index}.yaml`, helmRelease(`app-${index}`, { values: { port: 20_000 + index } })],
    [`values/${index}`, `port: ${20_000 + index}\n`],
  ]);
  return scratch({
    ...chart('charts/agent'),
    'cluster/apps.yaml': fluxKustomization('apps', './apps'),
    ...Object.fromEntries(releases.flat()),
  });
}

const timed = (program, args, cwd, isRight) => () =>
  elapsedMs(async () => {
    const printed = await must(program, args, { cwd, env: { PATH } });
    if (!isRight(printed)) throw new Error(`unexpected output from ${program}: ${printed.slice(-500)}`);
  });

export async function benchRender() {
  const [some, many] = [100, 1000].map(repository);
  const landfall = (cwd, count) =>
    timed(process.execPath, [CLI, 'test', 'cluster', '--render'], cwd, (text) => text.startsWith(`${count} workloads`));
  const loop = 'for i in $(seq 0 99); do "$0" template "app-$i" charts/agent --values "values/$i" || exit; done';
  const times = await interleave(3, {
    some: landfall(some, 100),
    helm: timed('sh', ['-c', loop, tool('helm')], some, (text) => text.match(/^kind: /gm).length === 100),
  });
  ratio('`--render` on 100 releases, against `helm template` in turn', times.some, times.helm, 0.7);
  // One run of this length is steady enough.
  ratio('`--render` on 1,000 releases, against 100', await landfall(many, 1000)(), times.some, 11);
}
