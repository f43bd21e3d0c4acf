<!-- How sumo-gui draws. `watch` writes its caption as the type of a point of interest. -->
<viewsettings>
  <scheme name="selective_replay">
    <pois poiType_show="1" poiType_size="70" poiType_color="black" poiType_bgColor="white"/>
  </scheme>
</viewsettings>
