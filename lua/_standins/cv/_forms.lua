-- The functions that only pass their arguments on. `_calls.lua` explains the notation.
local BORDER, PEN = 'borderMode borderValue:Scalar', 'color:Scalar thickness:int lineType shift'
local MORPHOLOGY = 'kernel anchor:Point iterations:int borderType borderValue:Scalar'

return {
   addWeighted = 'src1 alpha src2 beta gamma dst:out dtype',
   copyMakeBorder = 'src dst:out top:int bottom:int left:int right:int borderType value:Scalar',
   flip = 'src dst:out flipCode=0',
   getNumThreads = '',
   setNumThreads = 'nthreads',

   getAffineTransform = 'src dst',
   getPerspectiveTransform = 'src dst',
   getRectSubPix = 'image patchSize:Size center:Point2f patch:out patchType',
   getRotationMatrix2D = 'center:Point2f angle scale',
   invertAffineTransform = 'M iM:out',
   remap = 'src map1 map2 interpolation dst:out ' .. BORDER,
   resize = 'src dsize:Size=0 dst:out fx fy interpolation',
   warpAffine = 'src M dsize:Size=0 dst:out flags ' .. BORDER,
   warpPerspective = 'src dst:out M dsize:Size=0 flags ' .. BORDER,

   bilateralFilter = 'src d:int sigmaColor sigmaSpace dst:out borderType',
   blur = 'src dst:out ksize:Size anchor:Point borderType',
   boxFilter = 'src dst:out ddepth ksize:Size anchor:Point normalize borderType',
   Canny = 'image threshold1 threshold2 edges:out apertureSize L2gradient',
   dilate = 'src dst:out ' .. MORPHOLOGY,
   erode = 'src dst:out ' .. MORPHOLOGY,
   filter2D = 'src dst:out ddepth kernel anchor:Point delta borderType',
   GaussianBlur = 'src ksize:Size sigmaX dst:out sigmaY borderType',
   getGaussianKernel = 'ksize:int sigma ktype',
   getStructuringElement = 'shape ksize:Size anchor:Point',
   Laplacian = 'src dst:out ddepth ksize:int scale delta borderType',
   medianBlur = 'src ksize:int dst:out',
   morphologyEx = 'src dst:out op ' .. MORPHOLOGY,
   Scharr = 'src dst:out ddepth dx dy scale delta borderType',
   Sobel = 'src dst:out ddepth dx dy ksize:int scale delta borderType',

   adaptiveThreshold = 'src dst:out maxValue adaptiveMethod thresholdType blockSize:int C',
   applyColorMap = 'src dst:out colormap',
   connectedComponents = 'image labels:out connectivity ltype',
   connectedComponentsWithStats = 'image labels:out stats:out centroids:out connectivity ltype',
   cvtColor = 'src dst:out code dstCn',
   distanceTransform = 'src dst:out distanceType maskSize dstType',
   equalizeHist = 'src dst:out',
   integral = 'src sum:out sdepth',
   matchTemplate = 'image templ result:out method mask',
   threshold = 'src dst:out thresh maxval type',

   approxPolyDP = 'curve approxCurve:out epsilon closed',
   arcLength = 'curve closed',
   contourArea = 'contour oriented',
   convexHull = 'points hull:out clockwise returnPoints',

   circle = 'img:canvas center:Point radius:int ' .. PEN,
   drawContours = 'image:canvas contours:list contourIdx color:Scalar thickness:int lineType '
      .. 'hierarchy maxLevel offset:Point',
   ellipse = 'img:canvas center:Point axes:Size angle startAngle endAngle ' .. PEN,
   fillConvexPoly = 'img:canvas points color:Scalar lineType shift',
   fillPoly = 'img:canvas pts:list color:Scalar lineType shift offset:Point',
   line = 'img:canvas pt1:Point pt2:Point ' .. PEN,
   polylines = 'img:canvas pts:list isClosed ' .. PEN,
   putText = 'img:canvas text org:Point fontFace fontScale color:Scalar thickness:int lineType '
      .. 'bottomLeftOrigin',
   rectangle = 'img:canvas pt1:Point pt2:Point ' .. PEN,

   inpaint = 'src inpaintMask dst:out inpaintRadius flags',
   seamlessClone = 'src dst mask p:Point blend:out flags',
}
