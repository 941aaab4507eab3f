/** From paths to the entries that the engine judges. */
import path from 'node:path';
import type { Entry } from '../engine/judge-set.js';
import { LANDFALL_API_VERSION } from '../kube/kinds.js';
import { identityOf, isKubeObject, metadataOf, type KubeObject } from '../kube/object.js';
import { isWorkloadKind, readWorkload } from '../kube/workloads/workload.js';
import { isCarrier } from '../subjects/node-settings/index.js';
import type { Path } from '../text/source.js';
import { asFields, asList, at, withValue } from '../text/value.js';
import { messageOf } from '../text/words.js';
import type { Document } from '../text/yaml.js';
import { readText, reasonOf } from '../io/read.js';
import { isWorthReading, readContents, type Contents } from './files/file.js';
import { isKustomization, Kustomizations } from './kustomize/kustomizations.js';
import type { Scoper } from '../kube/scope.js';
import type { Rendered } from './render.js';
import { walk } from './files/walk.js';

export interface Input extends Entry {
  /** The line in the file, and that line's text. Rendered output has no line of its own, and gives 1. */
  readonly locate: (path: Path, innerLine?: number) => { line: number; text: string };
}

export interface Inputs {
  readonly inputs: readonly Input[];
  readonly skipped: readonly { readonly file: string; readonly reason: string }[];
  readonly errors: readonly { readonly file: string; readonly line?: number; readonly message: string }[];
}

export interface ReadOptions {
  readonly namespace: string;
  readonly scope: Scoper;
  readonly exclude?: readonly string[];
  readonly render?: boolean;
  /** The state file, which may lie in a folder that is checked. */
  readonly notInput?: string | undefined;
}

interface File extends Rendered {
  readonly contents: Contents;
  readonly isRendered: boolean;
}

const standIn = (file: string): KubeObject => ({
  apiVersion: LANDFALL_API_VERSION,
  kind: 'File',
  metadata: { name: path.posix.basename(file) },
});

/** Our own settings, and kustomize's, are not sent to a cluster. */
const isToolConfig = ({ apiVersion }: KubeObject): boolean =>
  apiVersion === LANDFALL_API_VERSION || apiVersion.startsWith('kustomize.config.k8s.io/');

function toInputs(
  { file, text, contents, isRendered }: File,
  kustomizations: Kustomizations,
  options: ReadOptions,
): Input[] {
  let lines: string[] | undefined;
  const located = (line: number): { line: number; text: string } => ({
    line: isRendered ? 1 : line,
    text: (lines ??= text.split('\n'))[line - 1] ?? '',
  });
  if (contents.isText)
    return [{ source: { file, text }, object: standIn(file), partial: false, locate: (_, line = 1) => located(line) }];

  const namespace = kustomizations.namespaceOf(file) ?? options.namespace;
  return contents.documents.flatMap(({ value: written, locate }: Document) => {
    if (isKubeObject(written) ? isToolConfig(written) : !isCarrier({ file, value: written })) return [];
    const value = isKubeObject(written) ? options.scope(written, namespace) : written;
    let object = isKubeObject(value) ? value : standIn(file);
    if (identityOf(object).name === '')
      object = withValue(object, ['metadata', 'name'], metadataOf(standIn(file)).name) as KubeObject;
    return {
      source: { file, value },
      object,
      partial: kustomizations.patches.has(file) && isIncomplete(object),
      locate(fieldPath: Path, innerLine?: number) {
        const { line, blockLine } = locate(fieldPath);
        return located(innerLine !== undefined && blockLine !== undefined ? blockLine + innerLine - 1 : line);
      },
    };
  });
}

/** Whether the API server would refuse the object for what it leaves out, as it would most patches. */
function isIncomplete(object: KubeObject): boolean {
  const { kindId, kind } = identityOf(object);
  if (object.$patch !== undefined) return true;
  if (kind.endsWith('RoleBinding')) return object.roleRef == null;
  if (kindId === 'ServiceAccount') return object.automountServiceAccountToken === undefined;
  if (!isWorkloadKind(kindId)) return false;
  if (object.apiVersion === 'apps/v1' && at(object, ['spec', 'selector']) == null) return true;
  const containers = readWorkload(object)?.podSets.flatMap(({ spec }) => asList(spec.containers)) ?? [];
  return containers.length === 0 || containers.some((container) => asFields(container).image == null);
}

/** An incomplete object that shares its identity with a complete one is a patch of it, whichever tool applies it. */
function markPatches(inputs: readonly Input[]): Input[] {
  const keyed = inputs.map((input) => ({ input, key: identityOf(input.object).key }));
  const counts = new Map<string, number>();
  for (const { key } of keyed) counts.set(key, (counts.get(key) ?? 0) + 1);
  const repeated = keyed.filter(({ key, input }) => counts.get(key) !== 1 && input.object.kind !== 'ServiceAccount');
  const incomplete = new Set(repeated.filter(({ input }) => isIncomplete(input.object)));
  const complete = new Set(repeated.filter((each) => !incomplete.has(each)).map(({ key }) => key));
  return keyed.map((each) =>
    incomplete.has(each) && complete.has(each.key) ? { ...each.input, partial: true } : each.input,
  );
}

export async function readInputs(paths: readonly string[], options: ReadOptions): Promise<Inputs> {
  const skipped: Inputs['skipped'][number][] = [];
  const errors: Inputs['errors'][number][] = [];
  const kustomizations = new Kustomizations();
  const charts = new Set<string>();
  const notInput = options.notInput && path.resolve(options.notInput);
  let files: File[] = [];

  for (const { file, named, chart, problem } of walk(paths, options.exclude ?? [])) {
    if (problem !== undefined) errors.push({ file, message: `cannot be read: ${problem}` });
    else if (chart !== undefined && /(?:^|\/)templates\//.test(path.posix.relative(chart, file))) {
      if (!/\.(?:ya?ml|json)$/i.test(file)) continue;
      if (options.render) charts.add(chart);
      else
        skipped.push({ file, reason: `a Helm template; use --render, or: helm template ${chart} | policies test -` });
    } else if (named || (isWorthReading(file) && !(notInput && path.resolve(file) === notInput))) {
      try {
        const text = await readText(file);
        const contents = readContents(file, text, named);
        if (isKustomization(file)) kustomizations.add(file, contents.documents[0]?.value);
        files.push({ file, text, contents, isRendered: false });
      } catch (error) {
        errors.push({ file, message: `cannot be read: ${reasonOf(error)}` });
      }
    }
  }

  if (options.render) {
    const { renderChart, renderKustomization } = await import('./render.js');
    files = files.filter(({ file }) => !kustomizations.includes(file) && !kustomizations.patches.has(file));
    const jobs = [
      ...Array.from(charts, (chart) => ({
        file: path.posix.join(chart, 'Chart.yaml'),
        run: () => renderChart(chart, options.namespace),
      })),
      ...kustomizations.outermost.map((file) => ({ file, run: () => renderKustomization(file) })),
    ];
    for (const { file, run } of jobs) {
      try {
        for (const each of run())
          files.push({ ...each, contents: readContents('-', each.text, true), isRendered: true });
      } catch (error) {
        errors.push({ file, message: messageOf(error) });
      }
    }
  }

  for (const { file, contents } of files) {
    if (contents.isTemplate)
      skipped.push({ file, reason: 'a template; fill it in, and pipe the result to: policies test -' });
    if (!kustomizations.patches.has(file) || contents.documents.length === 0)
      errors.push(...contents.errors.map((error) => ({ file, ...error })));
  }
  return { inputs: markPatches(files.flatMap((file) => toInputs(file, kustomizations, options))), skipped, errors };
}
