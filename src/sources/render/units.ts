/**
 * The manifests and outermost kustomizations under the given paths. Most of them may be deployed by a few, and are
 * then to be judged only in the way that those deploy them. This works out which ones to start from.
 */
import path from 'node:path';
import { identityOf, kindIdOf, type KubeObject } from '../../kube/object.js';
import { MultiMap } from '../../text/multi-map.js';
import { deployersIn } from '../deployers.js';
import type { ReadFile, Scan } from '../files/scan.js';
import { isKustomization } from '../kustomize/kustomizations.js';
import { foldersAbove, type Checkout } from './checkout.js';
import type { Deployer } from './deployer.js';
import { isWithin, realPath } from './repository.js';

export interface Unit {
  readonly file: string;
  readonly real: string;
  /** Undefined for a kustomization. */
  readonly manifest: ReadFile | undefined;
  /** The folders that the deploying objects in it apply, by the keys of those objects. */
  readonly applies: MultiMap<string, string>;
}

/** The real paths of the folders in this repository that an object applies. */
export function foldersApplied(
  object: KubeObject,
  deployers: ReadonlyMap<string, Deployer>,
  checkout: Checkout,
): string[] {
  return (deployers.get(kindIdOf(object))?.folders?.(object) ?? [])
    .filter((declared) => checkout.isHere(declared))
    .map((declared) => realPath(path.join(checkout.root, declared.path)));
}

export function unitsOf({ files, kustomizations }: Scan, foldersOf: (object: KubeObject) => string[]): Unit[] {
  const outermost = new Set(kustomizations.outermost.map(({ file }) => file));
  const units = new Map<string, Unit>();
  for (const each of files) {
    const { file } = each;
    const isLoose = !isKustomization(file) && !kustomizations.includes(file) && !kustomizations.patches.has(file);
    if (isLoose || outermost.has(file))
      units.set(file, { file, real: realPath(file), manifest: isLoose ? each : undefined, applies: new MultiMap() });
  }
  for (const each of files) {
    for (const object of deployersIn(each)) {
      const holders = [each, ...kustomizations.above(each.file)].flatMap(({ file }) => units.get(file) ?? []);
      for (const folder of foldersOf(object))
        for (const unit of holders) unit.applies.add(identityOf(object).key, folder);
    }
  }
  return [...units.values()];
}

const foldersOf = ({ applies }: Unit): string[] => [...applies.keys()].flatMap((key) => [...applies.get(key)]);

/** Of the units that apply folders, those that lie in no folder that another one applies; or the first, if all do. */
export function startingUnits(units: readonly Unit[]): Unit[] {
  const leading = units.filter(({ applies }) => applies.size > 0);
  const appliers = new MultiMap<string, Unit>();
  for (const unit of leading) for (const folder of foldersOf(unit)) appliers.add(folder, unit);
  const free = leading.filter((unit) =>
    foldersAbove(unit.real).every((folder) => [...appliers.get(folder)].every((other) => other === unit)),
  );
  if (free.length > 0) return free;
  return [leading.find((unit) => ownFolderOf(unit) !== undefined) ?? leading.slice(0, 1)].flat();
}

/** The folder around a unit that the unit itself applies, as after `flux bootstrap`. */
export function ownFolderOf(unit: Unit): string | undefined {
  return foldersOf(unit).find((folder) => isWithin(folder, unit.real));
}

/**
 * The folders that each stand for a cluster: `clusters/NAME`, and any folder whose deploying object has the name of
 * one in another folder, since a cluster can hold only one of the two.
 */
export function clusterFolders(starting: readonly Unit[], root: string): string[] {
  const homeOf = (unit: Unit): string => ownFolderOf(unit) ?? path.dirname(unit.real);
  const homes = new MultiMap<string, string>();
  for (const unit of starting) for (const key of unit.applies.keys()) homes.add(key, homeOf(unit));
  const folders = starting.flatMap((unit) => {
    const isRepeated = [...unit.applies.keys()].some((key) => homes.get(key).size > 1);
    const conventional = foldersAbove(path.dirname(unit.real)).find(
      (folder) => path.basename(path.dirname(folder)) === 'clusters' && isWithin(root, path.dirname(folder)),
    );
    return isRepeated ? homeOf(unit) : (conventional ?? []);
  });
  return [...new Set(folders)];
}
