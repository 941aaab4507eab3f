/** Slips for which kubectl refuses a manifest, and which would otherwise hide from us the very thing to be checked. */
import type { Kind } from '../../kube/kinds.js';
import { KNOWN_KINDS } from '../../subjects/registry.js';
import { isKubeObject, kindIdOf } from '../../kube/object.js';
import { workloadOf } from '../workloads.js';
import type { Path } from '../../text/source.js';
import { asList, asString, at, isFields } from '../../text/value.js';
import type { Document } from '../../text/yaml.js';

interface Slip {
  readonly path: Path;
  readonly message: string;
}

function spellingOf({ apiVersion, kind }: Pick<Kind, 'apiVersion' | 'kind'>): string {
  return kindIdOf({ apiVersion, kind: kind.normalize('NFKC').replace(/\W/g, '') }).toLowerCase();
}

const SPELLINGS = new Map(KNOWN_KINDS.map((each) => [spellingOf(each), each.kind]));

function badHeader(value: unknown): Slip[] {
  if (!isFields(value) || !isFields(value.metadata)) return [];
  if (isKubeObject(value)) {
    const meant = SPELLINGS.get(spellingOf(value));
    if (meant === undefined || meant === value.kind) return [];
    return [{ path: ['kind'], message: `there is no kind ${JSON.stringify(value.kind)}; it is spelled ${meant}` }];
  }
  const isKnown = KNOWN_KINDS.some(({ kind }) => kind === value.kind);
  if (!isFields(value.spec) || (!isKnown && asString(value.apiVersion) === undefined)) return [];
  return [{ path: [], message: `the manifest has no ${isKnown ? 'apiVersion' : 'kind'}` }];
}

function quotedPorts(value: unknown): Slip[] {
  const podSets = (isKubeObject(value) ? workloadOf(value)?.podSets : undefined) ?? [];
  const itemsOf = (path: Path): Path[] => asList(at(value, path)).map((_, index) => [...path, index]);
  return [...new Map(podSets.map(({ specPath }) => [specPath.join(), specPath])).values()]
    .flatMap((spec) => [...itemsOf([...spec, 'containers']), ...itemsOf([...spec, 'initContainers'])])
    .flatMap((container) => itemsOf([...container, 'ports']))
    .flatMap((port) =>
      ['containerPort', 'hostPort'].flatMap((field) => {
        const written = asString(at(value, [...port, field])) ?? '';
        return /^\d+$/.test(written)
          ? { path: [...port, field], message: `${field} "${written}" is text; write it without quotes` }
          : [];
      }),
    );
}

export function refusals(documents: readonly Document[], text: string): { line: number; message: string }[] {
  const mayQuotePorts = /Port["']?\s*:\s*["']\d/.test(text);
  return documents.flatMap(({ value, locate }) =>
    [...badHeader(value), ...(mayQuotePorts ? quotedPorts(value) : [])].map(({ path, message }) => ({
      line: locate(path).line,
      message,
    })),
  );
}
