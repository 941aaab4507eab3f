/** `registry:5000/app:1@sha256:…` without its tag and digest. */
export function imageName(image: string): string {
  return image.replace(/(?::[^/@]*)?(?:@.*)?$/, '');
}
