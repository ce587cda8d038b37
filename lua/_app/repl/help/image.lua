-- Help for image, in the format of `torch.lua`.
return [=[
image.load(path, [depth, type]) | image.loadPNG(path, [depth, type]) |
   image.loadJPG(path, [depth, type]) | image.loadPPM(path, [depth, type]) -- Reads a picture as
   planes x height x width. depth is 1 or 3. type is 'float' or 'double', from 0 to 1, or 'byte'.
image.decompress(bytes, [depth, type]) | image.decompressPNG(bytes, [depth, type]) |
   image.decompressJPG(bytes, [depth, type]) -- Like image.load, from a file's bytes in a tensor.
image.save(path, picture) | image.savePNG(path, picture) | image.saveJPG(path, picture) |
   image.savePPM(path, picture) | image.savePGM(path, picture) -- Writes a picture with 8 bits. save
   takes the format from the extension.
image.compressPNG(picture) | image.compressJPG(picture, [quality = 75]) -- A file's bytes, as a
   ByteTensor.
image.getSize(path) | image.getPNGsize(path) | image.getJPGsize(path) | image.getPPMsize(path) --
   The planes, height and width of a file.
image.is_supported(extension) -- Whether files of that format can be read and written.
image.scale([dst], src, width, height, [mode]) | image.scale(src, size, [mode]) |
   image.scale(dst, src, [mode]) -- Resizes. mode is 'bilinear' (the default), 'bicubic' or
   'simple'. size is 256 (the longer side), '^256' (the shorter), '64x48' or '*1.5'.
image.crop([dst], src, x1, y1, x2, y2) | image.crop([dst], src, where, width, height) |
   image.crop(dst, src, x1, y1) -- A copy of a rectangle. Corners count from 0. where is 'c', 'tl',
   'tr', 'bl' or 'br'.
image.translate([dst], src, x, y) -- Moves a picture right and down by whole pixels.
image.hflip([dst], src) -- Mirrors left and right.
image.vflip([dst], src) -- Turns upside down.
image.flip([dst], src, dim) -- Reverses one dimension.
image.rotate([dst], src, radians, [mode]) -- Turns about the centre. mode is 'simple' (the default)
   or 'bilinear'.
image.polar([dst], src, [mode, extent]) | image.logpolar([dst], src, [mode, extent]) -- Resamples by
   angle and by radius, or its logarithm. mode is 'simple' or 'bilinear'; extent, 'valid' or 'full'.
image.warp([dst], src, field, [mode, isOffset, border, pad]) -- Samples where a field of 2 x height
   x width says, y first. mode is 'bilinear' (the default), 'simple', 'bicubic' or 'lanczos'; border
   is 'clamp' or 'pad'.
image.affinetransform([dst], src, matrix, [mode, shift, border, pad]) -- Warps by a matrix and a
   shift, with the choices of image.warp.
image.convolve([dst], src, kernel, [mode]) -- Convolves each plane. mode is 'valid' (the default),
   'full' or 'same'.
image.gaussianpyramid([dst], src, scales) -- A list of blurred copies, one at each scale.
image.rgb2y([dst], src) -- The luminance of a colour picture.
image.rgb2yuv([dst], src) | image.yuv2rgb([dst], src) -- Converts between RGB and YUV.
image.rgb2hsv([dst], src) | image.hsv2rgb([dst], src) -- Converts between RGB and hue, saturation
   and value.
image.rgb2hsl([dst], src) | image.hsl2rgb([dst], src) -- Converts between RGB and hue, saturation
   and lightness.
image.rgb2lab([dst], src) | image.lab2rgb([dst], src) -- Converts between sRGB and CIE Lab.
image.rgb2nrgb([dst], src) -- Normalises each pixel's colour, to take out its brightness.
image.y2jet(labels) -- Colours labels, which count from 1, from blue to red.
image.colorize(labels, [colours]) -- Gives each label, counting from 0, a colour.
image.colormap(count) | image.jetColormap(count) -- Colours as count x 3: distinct ones, or from
   blue to red.
image.gaussian([size, sigma, amplitude, normalize, width, height, sigma_horz, sigma_vert, mean_horz,
   mean_vert, tensor]) -- A Gaussian kernel. sigma and the means are fractions of the size.
   Arguments may be named, in a table.
image.gaussian1D([size, sigma, amplitude, normalize, mean, tensor]) -- A Gaussian vector.
image.laplacian([size, sigma, amplitude, normalize, width, height, sigma_horz, sigma_vert,
   mean_horz, mean_vert]) -- The Laplacian of a Gaussian, as a kernel.
image.lcn(grey, [kernel]) -- Normalises local contrast.
image.erode(mask, [kernel, pad]) | image.dilate(mask, [kernel, pad]) -- Shrinks or grows the ones of
   a binary picture.
image.drawText(src, text, x, y, [options]) -- Writes ASCII text. Options: color, bg, size, wrap,
   inplace.
image.drawRect(src, x1, y1, x2, y2, [options]) -- Outlines a rectangle. Options: color (three
   numbers to 255), lineWidth, inplace.
image.minmax{tensor, min, max, symm, inplace, saturate, tensorOut} -- Rescales to 0 to 1.
image.toDisplayTensor{input, padding, nrow, scaleeach, min, max, symmetric, saturate} -- One picture
   with a batch or a list laid out in a grid.
image.display{image, zoom, min, max, legend, win} -- Shows pictures inline in a notebook; elsewhere
   writes a PNG and prints its path.
image.window() -- A widget and its painter, for image.display.
image.lena() | image.fabio() -- Generated sample pictures, in colour and in grey.
]=]
