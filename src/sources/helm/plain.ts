/** Charts that no deploying object installs: releases from the settings or the command line, and guesses. */
import { realPath } from '../../io/paths.js';
import { decode } from '../../io/read.js';
import type { Assumption } from '../input.js';
import type { RenderTask } from '../render/deployer.js';
import { MADE_UP_NAME } from './same-chart.js';
import { helmOwnership, renderRelease } from './template.js';
import { mergeValues, parseValues } from './values.js';

export interface PlainChart {
  readonly chart: string;
  readonly name: string | undefined;
  readonly namespace: string;
  /** Files that the user named. */
  readonly values: readonly string[];
}

export function taskForChart({ chart, name, namespace, values }: PlainChart): RenderTask {
  const guessed: Assumption = values.length > 0 ? 'release-name' : 'default-values';
  const assumption = name === undefined ? guessed : undefined;
  return {
    namespace,
    ownership: name === undefined ? undefined : helmOwnership(name, namespace),
    async render(workspace) {
      const { repository } = workspace;
      const layers = values.map((file) => parseValues(decode(repository.peek(realPath(file))), file));
      const release = {
        chart: { repository, folder: realPath(chart) },
        name: name ?? MADE_UP_NAME,
        namespace,
        values: mergeValues(...layers),
        isGuess: assumption === 'default-values',
      };
      const output = await renderRelease(release, workspace);
      return { ...output, assumption: output.assumption ?? assumption };
    },
  };
}
